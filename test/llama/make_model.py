"""Writes a tiny Llama with random weights and the real Qwen2.5 vocabulary as GGUF.

llama.cpp then tokenizes, caches and computes for real, fast enough for two cores.

usage: make_model.py TOKENIZER_FOLDER OUT.gguf
"""

import json
import re
import sys
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

LAYERS, WIDTH, HEADS, HIDDEN = 2, 64, 2, 128


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> list[str]:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    config = json.loads((folder / "tokenizer_config.json").read_text())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens: list[str] = sorted(ids, key=ids.__getitem__)
    merges = [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_eos_token_id(ids["<|im_end|>"])
    writer.add_bos_token_id(ids["<|endoftext|>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(config["chat_template"])
    return tokens


def add_weights(writer: gguf.GGUFWriter, tokens: list[str]) -> None:
    rng = np.random.default_rng(1)

    def random(rows: int, columns: int) -> NDArray[np.float16]:
        return rng.normal(0, 0.2, (rows, columns)).astype(np.float16)

    ones = np.ones(WIDTH, np.float32)
    output = random(len(tokens), WIDTH)
    # Only plain words can win, or replies would not be valid UTF-8.
    output[[not re.fullmatch("Ġ[a-z]+", token) for token in tokens]] = 0
    writer.add_tensor("token_embd.weight", random(len(tokens), WIDTH))
    writer.add_tensor("output_norm.weight", ones)
    writer.add_tensor("output.weight", output)
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", ones)
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", random(WIDTH, WIDTH))
        for name in ("ffn_gate", "ffn_up"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", random(HIDDEN, WIDTH))
        writer.add_tensor(f"blk.{layer}.ffn_down.weight", random(WIDTH, HIDDEN))


def main(folder: str, out: str) -> None:
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_context_length(131072)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    add_weights(writer, add_vocabulary(writer, Path(folder)))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
