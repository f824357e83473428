"""Writes a GGUF model that finds nothing in any change: `approving_model.py TOKENIZER OUTPUT`.

It has a real model's tokenizer and chat template, so a server counts and cuts prompts as it would
for that model. Its weights are set by hand, and cost next to no time: any token is followed by one
that spells the whole answer, and that one by the end of the turn. After `<filename>`, it calls a
tool to read `notes.txt` instead.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

# Byte-level tokenizers would spell a space differently.
ANSWER = '{"findings":[],"votes":[]}'
TOOL_CALL = '{"name":"read_file","arguments":{"path":"notes.txt"}}'
WIDTH = 64


def write(tokenizer, output):
    stored = json.loads((tokenizer / "tokenizer.json").read_bytes())
    ids = stored["model"]["vocab"]
    tokens = [*sorted(ids, key=ids.get), TOOL_CALL, ANSWER]
    special = {token["id"] for token in stored["added_tokens"]}
    kinds = gguf.TokenType

    model = gguf.GGUFWriter(output, "llama")
    model.add_block_count(1)
    model.add_context_length(65_536)
    model.add_head_count(1)
    model.add_head_count_kv(1)
    model.add_embedding_length(WIDTH)
    model.add_feed_forward_length(WIDTH)
    model.add_layer_norm_rms_eps(1e-5)
    model.add_tokenizer_model("gpt2")
    model.add_tokenizer_pre("smollm")
    model.add_token_list(tokens)
    model.add_token_types(
        [kinds.CONTROL if index in special else kinds.NORMAL for index in range(len(tokens))]
    )
    gguf.SpecialVocab(tokenizer, load_merges=True).add_to_gguf(model)

    seen, following = np.zeros((2, len(tokens), WIDTH), "f4")
    seen[:-2, 0] = seen[-2:, 1] = 1
    seen[ids["<filename>"]] = np.eye(WIDTH)[2]
    following[-1, 0] = following[ids["<|im_end|>"], 1] = following[-2, 2] = 10
    model.add_tensor("token_embd.weight", seen)
    model.add_tensor("output.weight", following)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        model.add_tensor(f"{name}.weight", np.ones(WIDTH, "f4"))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        model.add_tensor(f"blk.0.{name}.weight", np.zeros((WIDTH, WIDTH), "f4"))
    model.write_header_to_file()
    model.write_kv_data_to_file()
    model.write_tensors_to_file()
    model.close()


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2])
