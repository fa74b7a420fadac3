"""Reads a model from a folder: its file in each format, and the `.metadata.json` beside them."""

import base64
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mien.models import Format, ModelUpload, Provenance
from mien_shared.problems import Problem
from mien_shared.validation import describe_errors, parse_json

METADATA_SUFFIX = ".metadata.json"
CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt")
MOST_MODEL_BYTES = 16 * 1024 * 1024

_FORMATS: dict[str, Format] = {".safetensors": "safetensors", ".onnx": "onnx", ".json": "json"}


def models_in(folder: Path) -> list[Path]:
    """Returns one file for each model in a folder, in order of version.

    A model's other formats have the same stem.
    """
    found: dict[Path, Path] = {}
    for path in sorted(folder.rglob("*"), key=_version_sort_key):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and not path.name.endswith(METADATA_SUFFIX):
            if path.suffix.lower() in _FORMATS:
                found[path.with_suffix("")] = path
            elif path.suffix.lower() in CHECKPOINT_SUFFIXES:
                found.setdefault(path.with_suffix(""), path)
    return list(found.values())


def _version_sort_key(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in path.parts]


def upload_of(
    path: Path, name: str | None = None, converted: dict[Format, bytes] | None = None
) -> ModelUpload:
    """Builds the request that imports a model's files, or raises a `Problem`.

    If `path` is a checkpoint, `converted` takes the place of the files.
    """
    try:
        files = converted or _read_formats(path)
        metadata_path = path.with_name(path.stem + METADATA_SUFFIX)
        metadata = _metadata(metadata_path) if metadata_path.exists() else {}
    except OSError as error:
        raise Problem(422, f"{error.filename}: {error.strerror}") from None
    try:
        listed = {each["format"]: each["sha256"] for each in metadata.get("files", [])}
        preferred = metadata.get("preferredFormat")
        return ModelUpload(
            **dict(Provenance.model_validate(metadata, extra="ignore")),
            name=name or metadata.get("name") or path.stem,
            files={format_: base64.b64encode(each).decode() for format_, each in files.items()},
            checksums={} if converted else {k: v for k, v in listed.items() if k in files},
            preferred_format=preferred if preferred in files else None,
        )
    except ValidationError as error:
        raise Problem(422, describe_errors(error.errors())) from None
    except (KeyError, TypeError):
        raise Problem(
            422, f"{metadata_path.name}: each of its files needs a format and a sha256"
        ) from None


def _read_formats(path: Path) -> dict[Format, bytes]:
    """Reads the file, and the files in other formats that have the same stem."""
    if path.suffix.lower() in CHECKPOINT_SUFFIXES:
        raise Problem(422, "a PyTorch checkpoint must be converted: run `mien models import` on it")
    if path.name.endswith(METADATA_SUFFIX):
        raise Problem(422, "it only describes a model. Name the model's file, or its folder")
    if path.suffix.lower() not in _FORMATS:
        raise Problem(422, f"a model's file ends in {', '.join([*_FORMATS, *CHECKPOINT_SUFFIXES])}")
    paths = {
        each: path.with_suffix(end)
        for end, each in _FORMATS.items()
        if path.with_suffix(end).is_file()
    }
    paths[_FORMATS[path.suffix.lower()]] = path
    if sum(each.stat().st_size for each in paths.values()) > MOST_MODEL_BYTES:
        raise Problem(413, f"over {MOST_MODEL_BYTES // 2**20} MiB, so not a scorer of choices")
    return {format_: each.read_bytes() for format_, each in paths.items()}


def _metadata(path: Path) -> dict[str, Any]:
    try:
        metadata = parse_json(path.read_bytes())
    except Problem as problem:
        raise Problem(422, problem.detail.replace("body", path.name, 1)) from None
    if not isinstance(metadata, dict):
        raise Problem(422, f"{path.name}: must be a JSON object")
    return metadata
