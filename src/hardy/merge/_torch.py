"""Modules and state dicts to checkpoints, and back."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hardy._errors import InputError
from hardy._words import quote
from hardy.merge._checkpoint import DTYPES, Checkpoint, Stored, refuse_type

FROM_TORCH = {getattr(torch, dtype.name): dtype for dtype in DTYPES.values()}


def snapshot(source: Any) -> Checkpoint:
    """Copy the weights as they are now, so that training the model further changes nothing."""
    module = source if isinstance(source, nn.Module) else None
    state = source if module is None else module.state_dict()
    if not isinstance(state, Mapping):
        raise InputError(
            f"A model is a module, a state dict, a path or a hub name, not {type(source).__name__}."
        )
    name = "the state dict" if module is None else f"the {type(module).__name__}"
    copies: dict[Any, Stored] = {}
    tensors = {}
    for key, value in state.items():
        if not isinstance(value, Tensor) or value.is_meta:
            raise InputError(f"{quote(key)} of {name} is not a tensor in memory.")
        if value.dtype not in FROM_TORCH:
            raise refuse_type(name, key, value.dtype)
        place = (value.device, value.data_ptr() or key, value.shape, value.stride(), value.dtype)
        tensors[key] = copies[place] = copies.get(place) or _copied(value)
    return Checkpoint(name, tensors, _configuration(module), module=module)


def _copied(tensor: Tensor) -> Stored:
    own = tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    values = own.reshape(-1).view(torch.uint8).numpy().view(FROM_TORCH[tensor.dtype])
    return Stored(values.dtype, tuple(tensor.shape), lambda start, stop: values[start:stop])


def _configuration(module: Any) -> dict[str, bytes]:
    """That of a Transformers model, as its `save_pretrained` would write it."""
    if not hasattr(module, "save_pretrained"):
        return {}
    config = copy.deepcopy(module.config)
    config.architectures, config.dtype = [type(module).__name__], module.dtype
    parts = {"config": config, "generation_config": getattr(module, "generation_config", None)}
    return {f"{name}.json": part.to_json_string().encode() for name, part in parts.items() if part}


def as_state_dict(tensors: Mapping[str, Stored]) -> dict[str, Tensor]:
    made = {stored: _tensor(stored) for stored in dict.fromkeys(tensors.values())}
    return {name: made[stored] for name, stored in tensors.items()}


def _tensor(stored: Stored) -> Tensor:
    tensor = torch.empty(stored.shape, dtype=getattr(torch, stored.dtype.name))
    values, start = tensor.view(-1).view(torch.uint8).numpy(), 0
    for block in stored.blocks():
        values[start : (start := start + block.nbytes)] = block.view(np.uint8)
    return tensor
