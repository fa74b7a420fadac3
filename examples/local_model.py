"""Serve SmolLM2-360M-Instruct on CPU, as an OpenAI-compatible provider to try Mien against.

    pip install '.[examples]'
    python examples/local_model.py --port 8080

The first run downloads 720 MB from Hugging Face, and converts it for llama.cpp.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STACK_SCRIPT = Path(__file__).resolve().parents[1] / "scripts" / "stack"


def download(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(download("tokenizer.json"))
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(download("tokenizer_config.json"))["chat_template"])


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize(download("model.safetensors")):
        # numpy has no bfloat16, which is the upper half of a float32.
        widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = widened.view(np.float32).reshape(tensor["shape"])
        if heads := rotated.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
            halves = weights.reshape(heads, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        new_name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(new_name, gguf.quantize(weights, kind), raw_dtype=kind)


def converted_model() -> Path:
    path = user_cache_path("mien") / "smollm2-360m-instruct-q8_0.gguf"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        config = json.loads(download("config.json"))
        partial = path.with_suffix(".partial")
        writer = gguf.GGUFWriter(partial, "llama")
        for step in (describe_shape, add_tokenizer, add_weights):
            step(writer, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.rename(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", default="8080")
    port = parser.parse_args().port
    find_server = [sys.executable, STACK_SCRIPT, "which", "llama-server"]
    server = subprocess.check_output(find_server, text=True).strip()
    options = ["--model", str(converted_model()), "--alias", "smollm2", "--ctx-size", "8192"]
    print(f"export MIEN_LLM_URL=http://127.0.0.1:{port}/v1 MIEN_LLM_MODEL=smollm2", flush=True)
    os.execv(server, [server, *options, "--host", "127.0.0.1", "--port", port])


if __name__ == "__main__":
    main()
