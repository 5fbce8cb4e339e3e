# Runs a sweep file with a job for each cell. docs/clusters.md shows how to call it.
name: sweep

on:
  workflow_call:
    inputs:
      file: {description: The sweep file, type: string, required: true}
      key: {description: Which of its sweeps, type: string, default: ""}
      runner: {description: The label of the runners with the GPUs, type: string, required: true}
      flags: {description: "More flags of reprise sweep, one on each line, like --docker", type: string, default: ""}
      source: {description: "The folder with reprise's source in your repository, such as a submodule", type: string, default: "."}
      timeout: {description: Minutes for one cell, type: number, default: 180}
      parallel: {description: The most cells that run or wait for a runner at once, type: number, default: 8}
    secrets:
      HF_TOKEN: {required: false}
  workflow_dispatch:
    inputs:
      file: {description: The sweep file, type: string, required: true}
      key: {description: Which of its sweeps, type: string, default: ""}
      runner: {description: The label of the runners with the GPUs, type: string, required: true}
      flags: {description: "One more flag of reprise sweep, like --docker", type: string, default: ""}
      source: {description: The folder with reprise's source, type: string, default: "."}
      timeout: {description: Minutes for one cell, type: number, default: 180}
      parallel: {description: The most cells that run or wait for a runner at once, type: number, default: 8}

permissions:
  contents: read

env:
  SWEEP_FILE: ${{ inputs.file }}
  SWEEP_KEY: ${{ inputs.key }}
  SWEEP_FLAGS: ${{ inputs.flags }}
  SOURCE: ${{ inputs.source }}

defaults:
  run:
    shell: bash

jobs:
  matrix:
    runs-on: ubuntu-latest
    outputs:
      cells: ${{ steps.cells.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, submodules: true}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version: "1.26", cache: false}
      - name: Build reprise, once for all jobs
        run: CGO_ENABLED=0 go build -C "$SOURCE" -trimpath -o "$RUNNER_TEMP/bin/reprise" .
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: reprise, path: "${{ runner.temp }}/bin/reprise", retention-days: 35}
      - id: cells
        name: List the cells
        run: |
          mapfile -t flags < <(sed '/^\s*$/d' <<<"$SWEEP_FLAGS")
          matrix=$("$RUNNER_TEMP/bin/reprise" sweep matrix --key="$SWEEP_KEY" "${flags[@]}" -- "$SWEEP_FILE")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  cell:
    name: ${{ matrix.name }}
    needs: matrix
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ fromJSON(inputs.timeout) }}
    strategy:
      fail-fast: false
      # GitHub cancels a job that has waited 24 hours for a runner. One that is held back here is not waiting yet.
      max-parallel: ${{ fromJSON(inputs.parallel) }}
      matrix: ${{ fromJSON(needs.matrix.outputs.cells) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, submodules: true}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: reprise, path: "${{ runner.temp }}/bin"}
      - id: run
        name: Run the cell
        env:
          CELL: ${{ matrix.name }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: |
          mapfile -t flags < <(sed '/^\s*$/d' <<<"$SWEEP_FLAGS")
          chmod +x "$RUNNER_TEMP/bin/reprise"
          exec "$RUNNER_TEMP/bin/reprise" sweep run --key="$SWEEP_KEY" "${flags[@]}" --only="$CELL" --out="$RUNNER_TEMP/cell" -- "$SWEEP_FILE"
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: "cell-${{ matrix.name }}", path: "${{ runner.temp }}/cell", overwrite: true}

  collect:
    needs: [matrix, cell]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: reprise, path: "${{ runner.temp }}/bin"}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: "cell-*", path: "${{ runner.temp }}/cells"}
      - id: report
        name: Write the report
        if: always()
        run: |
          status=0
          { chmod +x "$RUNNER_TEMP/bin/reprise" && "$RUNNER_TEMP/bin/reprise" report "$RUNNER_TEMP/cells" --out="$RUNNER_TEMP/report"; } || status=$?
          # GitHub drops a summary of over 1 MiB without a word.
          head -c 1000000 "$RUNNER_TEMP/report/summary.md" >>"$GITHUB_STEP_SUMMARY" ||
            echo "No cell left a result. See the jobs above." >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: report, path: "${{ runner.temp }}/report", overwrite: true}
