"""Nested state in one safetensors file: its tensors by number, and all the rest as JSON."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.runner.process.files import replacing
from farhop.runner.storage.result_file import RUN_FORMAT

TENSOR = "farhop tensor"

State = dict[str, Any]


def write_state(path: Path, state: State) -> None:
    tensors: dict[str, Tensor] = {}
    storages: set[int] = set()

    def set_aside(value: Any) -> dict[str, str]:
        if not isinstance(value, Tensor):
            raise FarhopError(f"A run's state holds a {type(value).__name__}. Keep tensors, numbers, lists and dicts.")
        tensor, name = value.detach().cpu().contiguous(), str(len(tensors))
        # safetensors refuses tensors that share memory, and copying them all would double the largest.
        tensors[name] = tensor.clone() if tensor.untyped_storage().data_ptr() in storages else tensor
        storages.add(tensor.untyped_storage().data_ptr())
        return {TENSOR: name}

    text = json.dumps(state, default=set_aside)
    save_tensors(path, tensors | {"json": torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)})


def read_state(path: Path, say_if_damaged: bool = True) -> State | None:
    """None if the file is missing or damaged: whatever it held can be computed again."""
    try:
        with safe_open(path, "pt") as file:
            if (version := int((file.metadata() or {})["farhop_format"])) > RUN_FORMAT:
                raise FarhopError(f"{path} has format {version}. Upgrade farhop to read it.")
            return json.loads(
                file.get_tensor("json").numpy().tobytes(),
                object_hook=lambda entry: file.get_tensor(entry[TENSOR]).clone() if TENSOR in entry else entry,
            )
    except FileNotFoundError:
        return None
    except (SafetensorError, KeyError, ValueError):
        if say_if_damaged:
            say(f"{path} is damaged, so its epochs are trained again.")
        return None


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    with replacing(path) as partial:
        contiguous = {key: tensor.contiguous() for key, tensor in tensors.items()}
        try:
            save_file(contiguous, partial, metadata={"farhop_format": str(RUN_FORMAT)})
        except SafetensorError as error:
            raise FarhopError(f"Cannot write {path} ({error}). Check the free space.") from error
