"""Converts a model to GGUF. It handles those with SmolLM2's architecture, and refuses the rest."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from mien.models import GgufType
from mien_shared.events.jobs import FILE_NAMES
from mien_trainer.workspace import JobError

Tensor = NDArray[np.float32]

_WHAT_IS_SUPPORTED = (
    "the built-in converter handles LlamaForCausalLM with plain rotary positions and a byte-level "
    "tokenizer, as SmolLM2 has. For others, set MIEN_LLAMA_CPP_DIR to a checkout of llama.cpp"
)
_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
_PEFT_PREFIX = "base_model.model."
_Q8_BLOCK = 32


@dataclass(frozen=True)
class ModelFolder:
    """A base model's folder, in Hugging Face's layout."""

    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        config = self.json("config.json")
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        kinds = config.get("architectures") or ["an unnamed architecture"]
        if (
            kinds != ["LlamaForCausalLM"]
            or rope.get("rope_type", rope.get("type", "default")) != "default"
        ):
            raise JobError(f"this is {kinds[0]}, and {_WHAT_IS_SUPPORTED}")
        return (
            {"rope_theta": 10000.0, "num_key_value_heads": config["num_attention_heads"]}
            | config
            | rope
        )

    def json(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def to_gguf(self, name: str, tensor: Tensor | None = None) -> tuple[str, Tensor | None]:
        """Returns a tensor's name in GGUF, and the tensor with its rows in llama.cpp's order."""
        config = self.config
        heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
        if tensor is not None and (count := heads.get(name.split(".")[-2])):
            # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
            tensor = (
                tensor.reshape(count, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
            )
        if (gguf_name := self._names.get_name(name, try_suffixes=[".weight", ".bias"])) is None:
            raise JobError(f"it has a tensor {name}, and {_WHAT_IS_SUPPORTED}")
        return gguf_name, tensor

    @cached_property
    def _names(self) -> Any:
        return gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self.config["num_hidden_layers"])


@dataclass(frozen=True)
class Lora:
    """A LoRA adapter's folder, as PEFT saves it."""

    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / FILE_NAMES["peft_config"]).read_bytes()))

    @cached_property
    def factors(self) -> dict[str, tuple[Tensor, Tensor]]:
        """The matrices A and B, by the name of the weight that their product is added to."""
        tensors = dict(_tensors_in(self.folder / FILE_NAMES["peft"]))
        return {
            name.removeprefix(_PEFT_PREFIX).replace(".lora_A", ""): (
                a,
                tensors[name.replace("lora_A", "lora_B")],
            )
            for name, a in tensors.items()
            if ".lora_A." in name
        }


def write_model(source: ModelFolder, lora: Lora | None, path: Path, kind: GgufType) -> None:
    """Writes the model with its tokenizer and chat template, and any adapter merged in."""
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    _describe_shape(writer, source.config)
    _add_tokenizer(writer, source)
    writer.add_file_type({"f32": 0, "f16": 1, "q8_0": 7}[kind])
    for file in sorted(source.folder.glob("*.safetensors")):
        for name, weights in _tensors_in(file):
            if lora and name in lora.factors:
                a, b = lora.factors[name]
                weights += lora.config["lora_alpha"] / lora.config["r"] * (b @ a)
            gguf_name, ordered = source.to_gguf(name, weights)
            is_matrix = weights.ndim == 2 and weights.shape[1] % _Q8_BLOCK == 0
            tensor_type = gguf.GGMLQuantizationType[kind.upper() if is_matrix else "F32"]
            writer.add_tensor(gguf_name, gguf.quantize(ordered, tensor_type), raw_dtype=tensor_type)
    _finish(writer)


def write_adapter(source: ModelFolder, lora: Lora, path: Path) -> None:
    """Writes the adapter alone, for llama-server's --lora."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, float(lora.config["lora_alpha"]))
    for name, (a, b) in lora.factors.items():
        gguf_name, ordered = source.to_gguf(name, b)  # only B has the rows that are reordered
        writer.add_tensor(f"{gguf_name}.lora_a", a)
        writer.add_tensor(f"{gguf_name}.lora_b", ordered)
    _finish(writer)


def _tensors_in(path: Path) -> Iterator[tuple[str, Tensor]]:
    with safe_open(path, "numpy") as file:
        for name in file.keys():  # noqa: SIM118 (it is not iterable)
            yield name, file.get_tensor(name).astype(np.float32)


def _describe_shape(writer: Any, config: dict[str, Any]) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: Any, source: ModelFolder) -> None:
    tokenizer, settings = source.json("tokenizer.json"), source.json("tokenizer_config.json")
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in _PRE_TOKENIZERS or tokenizer["model"]["type"] != "BPE":
        raise JobError(f"its tokenizer is of another kind, and {_WHAT_IS_SUPPORTED}")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    texts = {id_: text for text, id_ in ids.items()}
    tokens = [texts.get(id_, f"[PAD{id_}]") for id_ in range(source.config["vocab_size"])]
    kinds = {
        text: gguf.TokenType["CONTROL" if token["special"] else "USER_DEFINED"]
        for text, token in added.items()
    }
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[steps])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(source.config["bos_token_id"])
    writer.add_eos_token_id(int(np.ravel(source.config["eos_token_id"])[-1]))
    writer.add_add_bos_token(bool(settings.get("add_bos_token")))
    template = source.folder / "chat_template.jinja"
    writer.add_chat_template(
        template.read_text("utf-8") if template.exists() else settings["chat_template"]
    )


def _finish(writer: Any) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
