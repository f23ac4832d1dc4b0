"""A stand-in for a card. Its tensors compute on the CPU, but refuse NumPy and refuse to mix with the host's."""

from contextlib import contextmanager
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE = "meta"
# As on a card, these take the host's tensors too.
CROSSING = {"copy_", "_to_copy", "index", "index_put", "index_put_", "_index_put_impl_"}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})

    def tolist(self):
        return self.held.tolist()


class _Creating(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})


def _run(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    placed = {isinstance(tensor, OnDevice) for tensor in tensors if tensor.ndim or isinstance(tensor, OnDevice)}
    name = function.overloadpacket.__name__
    if len(placed) > 1 and not (name in CROSSING and (name == "copy_" or isinstance(args[0], OnDevice))):
        raise RuntimeError(f"{function} got tensors of the host and of the device")
    is_wrapped = kwargs["device"].type == DEVICE if kwargs.get("device") else True in placed
    if True not in placed and not is_wrapped:
        return function(*args, **kwargs)

    def unwrapped(leaf):
        return (
            leaf.held if isinstance(leaf, OnDevice) else torch.device("cpu") if isinstance(leaf, torch.device) else leaf
        )

    out = function(*tree_map(unwrapped, args), **tree_map(unwrapped, kwargs))
    if name == "copy_":
        return args[0]
    return (
        return_and_correct_aliasing(function, args, kwargs, tree_map_only(torch.Tensor, OnDevice, out))
        if is_wrapped
        else out
    )


@contextmanager
def simulated_device():
    autocast = torch.autocast
    with (
        _Creating(),
        mock.patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor),
        mock.patch.object(torch, "autocast", lambda _, *more, **named: autocast("cpu", *more, **named)),
    ):
        yield DEVICE
