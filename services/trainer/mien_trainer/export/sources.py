"""Finds a base model's files, and downloads them if necessary."""

from pathlib import Path

from huggingface_hub import snapshot_download

_NEEDED = ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"]


def folder_of(model: str) -> Path:
    """Returns the folder of `model`, which is a local path or a repository on Hugging Face."""
    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=_NEEDED, ignore_patterns=["*/*"]))
