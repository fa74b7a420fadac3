"""Finding a base model's files."""

from pathlib import Path

from huggingface_hub import snapshot_download

_NEEDED = ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"]


def folder_of(model: str) -> Path:
    """`model` is a folder, or a repository on Hugging Face."""
    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=_NEEDED, ignore_patterns=["*/*"]))
