package report

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"reprise/internal/answer"
	"reprise/internal/base/forward"
	"reprise/internal/base/system"
	"reprise/internal/base/textfile"
	"reprise/internal/config"
	"reprise/internal/store"
	"reprise/internal/summary"
)

// The files of a report.
const (
	pageFile     = "report.html"
	tableFile    = "summary.csv"
	markdownFile = "summary.md"
	answerFile   = "answer.json"
	// Each figure is an SVG and a PNG.
	frontiersFigure = "figures/frontiers"
	scenarioFigure  = "figures/agentx"
	historyFigure   = "figures/history"
	cliffFigure     = "figures/cliff"
)

// Report is an answer, and how the reader wants it shown.
type Report struct {
	*answer.Answer
	config.Report
	version string
	out     string
	// local has the paths that its files must not show.
	local []string
	// links has the name by which the page opens each result.
	links map[*answer.Result]string
	// Lone is the result if the report is of a single run, which then has figures.
	Lone *answer.Result
}

// rateLabel names some tokens a second, which are per GPU if all runs know their GPUs.
func (r *Report) rateLabel(tokens string) string {
	if r.PerGPU {
		return tokens + " tokens/s per GPU"
	}
	return tokens + " tokens/s"
}

// Load reads some directories for a report that goes into out.
func Load(env *system.Env, dirs []string, out string, settings config.Report, slo config.NewSLO) (*Report, error) {
	loaded, err := answer.Load(slo, dirs...)
	if err != nil {
		return nil, err
	}
	answer.PriceTiers(loaded, settings.TierPrices)
	concluded := answer.Conclude(loaded, settings.GPUHourPrice)
	r := &Report{Answer: concluded, Report: settings, version: env.Version, out: filepath.Clean(out)}
	r.links, r.local = linksTo(concluded.Results), localPaths(concluded)
	if len(dirs) == 1 && len(loaded) == 1 && filepath.Clean(dirs[0]) == loaded[0].Dir {
		r.Lone = loaded[0]
	}
	if r.Lone != nil && r.Lone.Summary == nil {
		return nil, system.BadInputf("%s", cmp.Or(r.Lone.Error, "this cell has not run"))
	}
	return r, nil
}

// Write makes the report of some directories in out, and rebuilds each run's summary.
func Write(env *system.Env, dirs []string, out string, settings config.Report, slo config.NewSLO) (*Report, error) {
	r, err := Load(env, dirs, out, settings, slo)
	if err != nil {
		return nil, err
	}
	if err := r.claim(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return nil, err
	}
	for _, c := range r.Unpriced() {
		env.Say("--gpu-hour-price: %s has no cost, as its GPUs are not known or its hardware has no price", c.Name)
	}
	// One file that cannot be written is no reason to go without the others.
	return r, errors.Join(
		r.writeSummaries(slo != config.NewSLO{}),
		r.paths().WriteJSON(filepath.Join(out, answerFile), r.File(r.Currency)),
		textfile.Write(filepath.Join(out, tableFile), func(w io.Writer) error { return writeCSV(w, r.paths(), r.Results) }),
		textfile.Write(filepath.Join(out, markdownFile), r.markdown),
		textfile.Write(filepath.Join(out, pageFile), r.page),
		r.writeFigures(),
	)
}

// paths hides the sender's folders in one file.
func (r *Report) paths() *forward.Paths { return forward.New(r.local...) }

// claim covers the summary.json that a single run's report puts into a directory which is not a run's.
func (r *Report) claim() error {
	if r.Lone != nil && !store.IsRun(r.out) {
		if err := textfile.Claim("--out", filepath.Join(r.out, store.SummaryFile), isSummary); err != nil {
			return system.BadInput(err)
		}
	}
	return Claim(r.out, r.Report)
}

// writeSummaries leaves alone the runs outside the report's directory if they were judged by another SLO.
func (r *Report) writeSummaries(judgedAgain bool) error {
	for _, result := range r.Results {
		relative, _ := filepath.Rel(r.out, result.Dir)
		if isSound(result) && result.Source != store.Imported && (!judgedAgain || filepath.IsLocal(relative)) {
			_ = result.Summary.Write(result.Dir) // runs that belong to somebody else can still be reported on
		}
	}
	switch {
	case r.Lone == nil:
	case r.out == r.Lone.Dir && isSound(r.Lone) && store.IsRun(r.out):
		return r.Lone.Summary.Write(r.out)
	case !store.IsRun(r.out): // there it is no record, but a part of the report
		return r.paths().WriteJSON(filepath.Join(r.out, store.SummaryFile), r.Lone.Summary)
	}
	return nil
}

// isSound is false for damaged records, since the stored summary may be all that is left of the true figures.
func isSound(r *answer.Result) bool {
	return r.Summary != nil && !r.Summary.Verdict.Has(summary.DamagedRecords)
}
