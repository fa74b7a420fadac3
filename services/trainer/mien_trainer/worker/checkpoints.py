"""Converts a PyTorch checkpoint of a scorer to the formats that are served without torch."""

import pickle
from pathlib import Path

import torch

from mien.models import Format
from mien_shared.infra.scorers import formats
from mien_shared.infra.scorers.formats import FormatError

_WRAPPERS = ("state_dict", "model_state_dict", "model")


def convert(path: Path) -> dict[Format, bytes]:
    """Reads a checkpoint with the safetensors format's tensors, bare or under `state_dict`."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise FormatError(
            "it is no checkpoint, or holds more than tensors, and loading that could run code. "
            "Save a state_dict"
        ) from None
    except Exception as error:  # torch has many ways to say that a file is broken
        raise FormatError(f"not a PyTorch checkpoint: {error}") from error
    if not isinstance(checkpoint, dict):
        raise FormatError("it holds no state_dict")
    state = next(
        (checkpoint[k] for k in _WRAPPERS if isinstance(checkpoint.get(k), dict)), checkpoint
    )
    tensors = {k: v.detach().double().numpy() for k, v in state.items() if torch.is_tensor(v)}
    scorer = formats.assemble({"layout": formats.LAYOUT} | checkpoint, tensors)
    return {each: formats.write(scorer, each) for each in formats.writable_formats()}
