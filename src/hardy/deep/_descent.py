"""The training loop, and stopping it early."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn

from hardy._errors import InputError
from hardy._progress import announce
from hardy._trials import single_threaded_blas

Step = TypeVar("Step")

MIN_GAIN = 1e-3  # the relative fall in the held-out objective that resets the patience


@contextmanager
def one_thread() -> Iterator[None]:
    """More only slow a small network down and, beside LightGBM on macOS, can crash it."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with single_threaded_blas():
            yield
    finally:
        torch.set_num_threads(before)


def descend(
    objective: Callable[[Step], Tensor],
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Step],
    backward: Callable[[Tensor], object] = Tensor.backward,
) -> Iterator[Tensor]:
    """Take a step on each batch, and yield its loss. Every network in hardy trains here."""
    for batch in batches:
        optimiser.zero_grad()
        backward(loss := objective(batch))
        optimiser.step()
        yield loss.detach()


def check_rates(learning_rate: float, weight_decay: float) -> None:
    if not learning_rate > 0 or not weight_decay >= 0:
        raise InputError("learning_rate must be above 0, and weight_decay at least 0.")


def check_finite(parameters: Iterable[Tensor]) -> None:
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise InputError("Training diverged; lower the learning rate.")


def train_epochs(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    batches: Callable[[], Iterable[Step]],
    objective: Callable[[Step], Tensor],
    epochs: int,
    judge: Callable[[], float] | None = None,
    patience: int = 5,
) -> int:
    """Descend `objective` over `batches()` once an epoch, and return the epoch that was kept.

    That is the last or, with a `judge`, the one that it scores lowest.
    """
    least, best_epoch, best = float("inf"), epochs, None
    for epoch in range(1, epochs + 1):
        announce(f"Training, epoch {epoch}")
        model.train()
        deque(descend(objective, optimiser, batches()), maxlen=0)
        check_finite(model.eval().parameters())
        if judge is None:
            continue
        with torch.no_grad():
            value = judge()
        if value < least * (1 - MIN_GAIN):
            least, best_epoch, best = value, epoch, copy.deepcopy(model.state_dict())
        elif epoch >= best_epoch + patience:
            break
    if best is not None:
        model.load_state_dict(best)
    return best_epoch
