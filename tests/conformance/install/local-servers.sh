#!/bin/sh
# The CPU builds of llama.cpp and Ollama, and a real tokenizer for the tests' model, under
# .tools/local-servers. Needs micromamba or conda.
set -eu
LLAMA=9222
OLLAMA=0.24.0
GGUF=0.17.1
TOKENIZER=HuggingFaceTB/SmolLM2-135M-Instruct
prefix=$PWD/.tools/local-servers

versions="$LLAMA $OLLAMA $GGUF $TOKENIZER"
if [ "$(cat "$prefix/versions" 2>/dev/null)" != "$versions" ]; then
    rm -rf "$prefix"
    .venv/bin/python -m pip install --quiet --no-compile --target "$prefix/python" \
        "gguf==$GGUF" sentencepiece huggingface_hub
    PYTHONPATH=$prefix/python .venv/bin/python -c '
import sys, huggingface_hub
for name in ("tokenizer.json", "tokenizer_config.json"):
    huggingface_hub.hf_hub_download(sys.argv[1], name, local_dir=sys.argv[2])
' "$TOKENIZER" "$prefix/tokenizer"
    command -v micromamba >/dev/null && installer=micromamba || installer=conda
    # In one environment, Ollama would load llama.cpp's copy of ggml and crash.
    for package in "llama.cpp=$LLAMA" "ollama=$OLLAMA"; do
        $installer create --yes --quiet --prefix "$prefix/${package%=*}" --override-channels \
            --channel conda-forge "$package=cpu*"
    done
    echo "$versions" >"$prefix/versions"
fi
