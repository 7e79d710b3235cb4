"""Devices, precision, seeds and other processes, through Accelerate."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hardy._extras import require


def accelerator() -> Any:
    """Return one that follows `accelerate launch` or `torchrun`, or the program's own."""
    require("accelerate", "Training a network")
    from accelerate import Accelerator

    return Accelerator(cpu=not torch.accelerator.is_available())


def half_precision(machine: Any) -> torch.dtype | None:
    """Return the type that the launcher asked for, or else bfloat16 if the hardware has it."""
    if machine.mixed_precision != "no":
        return torch.float16 if machine.mixed_precision == "fp16" else torch.bfloat16
    if machine.device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else None
    features = torch.cpu.get_capabilities() if machine.device.type == "cpu" else {}
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else None


def average(machine: Any, tensors: Iterable[Tensor]) -> None:
    """Replace each tensor by its mean over the processes.

    Unlike `DistributedDataParallel`, this lets an objective run the model many times in a step,
    take second derivatives, or leave parameters unused.
    """
    shared = [tensor for tensor in tensors if tensor.is_floating_point()]
    if machine.num_processes > 1 and shared:
        mean = machine.reduce(torch.cat([tensor.detach().flatten() for tensor in shared]), "mean")
        for tensor, part in zip(shared, mean.split([t.numel() for t in shared]), strict=True):
            tensor.detach().copy_(part.view(tensor.shape))


def reseed(*numbers: int) -> None:
    """Seed as `torch.manual_seed` does, which is too slow to call at every step."""
    seed = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    if torch.accelerator.is_available():
        torch.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)


@contextmanager
def seeded(*numbers: int) -> Iterator[None]:
    """Draw from a seeded generator, and leave the program's own as it was."""
    device = torch.accelerator.current_accelerator(check_available=True)
    cards = [torch.cuda.current_device()] if device and device.type == "cuda" else []
    with torch.random.fork_rng(devices=cards):
        reseed(*numbers)
        yield
