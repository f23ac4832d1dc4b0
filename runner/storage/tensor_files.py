"""Nested state in one safetensors file: its tensors by number, and all the rest as JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from farhop.data.arrays import fingerprint, key_of
from farhop.data.errors import FarhopError, MachineFailure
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
    tensors["json"] = _as_bytes(text)
    save_tensors(path, tensors | {"checksum": _as_bytes(_checksum(tensors))})


def read_state(path: Path, say_if_damaged: bool = True) -> State | None:
    """None if the file is missing or damaged: whatever it held can be computed again."""
    try:
        with safe_open(path, "pt") as file:
            if (version := int((file.metadata() or {})["farhop_format"])) > RUN_FORMAT:
                raise FarhopError(f"{path} has format {version}. Upgrade farhop to read it.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        if "checksum" in tensors and not torch.equal(tensors.pop("checksum"), _as_bytes(_checksum(tensors))):
            raise ValueError("The checksum differs")
        text = tensors["json"].numpy().tobytes()
        return json.loads(text, object_hook=lambda entry: tensors[entry[TENSOR]] if TENSOR in entry else entry)
    except FileNotFoundError:
        return None
    except (SafetensorError, KeyError, ValueError):
        if say_if_damaged:
            say(f"{path} is damaged, so its epochs are trained again.")
        return None


def write_arrays(path: Path, state: State) -> None:
    """As `write_state`, for NumPy's arrays."""
    write_state(path, _converted(state, np.ndarray, lambda array: torch.from_numpy(np.array(array))))


def read_arrays(path: Path) -> Any:
    return _converted(read_state(path, say_if_damaged=False), Tensor, Tensor.numpy)


def _converted(value: Any, kind: type, convert: Any) -> Any:
    if isinstance(value, dict):
        return {key: _converted(each, kind, convert) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_converted(each, kind, convert) for each in value]
    return convert(value) if isinstance(value, kind) else value


def fingerprints(tensors: dict[str, Tensor]) -> dict[str, str | None]:
    # A contiguous tensor of one element or none may have any stride, which `view` refuses.
    flat = {name: value.contiguous().as_strided([value.numel()], [1]) for name, value in tensors.items()}
    return {name: fingerprint(value.view(torch.uint8).numpy()) for name, value in flat.items()}


def _checksum(tensors: dict[str, Tensor]) -> str:
    return key_of(fingerprints(tensors))


def _as_bytes(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    with replacing(path) as partial:
        contiguous = {key: tensor.contiguous() for key, tensor in tensors.items()}
        # safetensors makes its file private, whatever the umask says.
        partial.touch()
        mode = partial.stat().st_mode
        try:
            save_file(contiguous, partial, metadata={"farhop_format": str(RUN_FORMAT)})
        except SafetensorError as error:
            raise MachineFailure(f"Cannot write {path} ({error}). Check the free space.") from error
        partial.chmod(mode)
