"""Any risk as a PyTorch loss."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hardy._errors import InputError
from hardy._types import Array, Floats
from hardy.risks import Batch, Risk, checked_risk

MAX_SUBGROUPS = 1_000_000


class RiskLoss(nn.Module):
    """A loss that reduces a batch by a risk, where PyTorch's own would take the mean.

    The weights are solved exactly, in double precision on the CPU, and held fixed in the backward
    pass. `GroupDRO`'s group weights advance in training mode only, and are in the `state_dict`.

    Parameters
    ----------
    risk
        One of `hardy.risks`.
    loss
        Any of PyTorch's losses, or a function from outputs and targets to unreduced losses. The
        default is cross-entropy. A row's loss is the mean over all axes but the first.

    Examples
    --------
    >>> from hardy.risks import CVaR
    >>> criterion = RiskLoss(CVaR(0.5), nn.L1Loss())
    >>> criterion(torch.zeros(4), torch.tensor([1.0, 2.0, 3.0, 4.0]))
    tensor(3.5000)
    """

    def __init__(
        self, risk: Risk | None = None, loss: Callable[[Tensor, Tensor], Tensor] | None = None
    ) -> None:
        super().__init__()
        self.risk = checked_risk(risk)
        self.loss: Any = nn.CrossEntropyLoss() if loss is None else copy.copy(loss)
        if hasattr(self.loss, "reduction"):
            self.loss.reduction = "none"
        self.state: Floats | None = None

    def forward(
        self, outputs: Tensor, targets: Tensor, subgroups: Any = None, sample_weight: Any = None
    ) -> Tensor:
        """Return the risk of a batch. `subgroups` numbers each row's group from 0."""
        losses = self.loss(outputs, targets)
        if not losses.ndim:
            raise InputError("The loss must give a value for each row; set its reduction='none'.")
        losses = losses.reshape(len(losses), -1)
        if hasattr(self.loss, "ignore_index") and not targets.is_floating_point():
            counted = (targets != self.loss.ignore_index).reshape(losses.shape).sum(1)
            means = losses.sum(1) / counted.clamp(min=1)
            sample_weight = _array(counted) * (
                1 if sample_weight is None else _array(sample_weight)
            )
        else:
            means = losses.mean(1)
        is_log_loss = isinstance(self.loss, nn.CrossEntropyLoss | nn.NLLLoss | nn.BCEWithLogitsLoss)
        classes = np.zeros(len(means), dtype=int) if is_log_loss else None
        return self.reduce(means, subgroups, sample_weight, classes)

    def reduce(
        self, losses: Tensor, subgroups: Any = None, sample_weight: Any = None, classes: Any = None
    ) -> Tensor:
        """Return the risk of losses that you computed. The arguments are as for `Risk.weights`."""
        values = _array(losses)
        mass = None if sample_weight is None else _array(sample_weight)
        if not np.isfinite(values).all() or (mass is not None and not mass.any()):
            return losses.mean()  # an overflow is for the caller's gradient scaler to see
        batch = Batch.checked(values, mass, classes=None if classes is None else _array(classes))
        if subgroups is not None:
            batch = replace(batch, subgroups=_groups(subgroups, len(values)), state=self.state)
        weights, value, state = self.risk.weigh(batch)
        if self.training:
            self.state = state
        losses = losses.to(torch.promote_types(losses.dtype, torch.float32))
        weighted = (losses * losses.new_tensor(weights)).sum()
        return weighted + float(value - weights @ batch.losses)

    def get_extra_state(self) -> Tensor:
        return torch.tensor([] if self.state is None else self.state, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.state = _array(state) if len(state) else None

    def extra_repr(self) -> str:
        return repr(self.risk)


def _array(values: Any) -> Array:
    if not isinstance(values, Tensor):
        return np.asarray(values)
    values = values.detach().cpu()
    return (values.double() if values.is_floating_point() else values).numpy()


def _groups(subgroups: Any, rows: int) -> Array:
    """Check that the groups are numbers, which mean the same in every batch."""
    groups = _array(subgroups)
    is_whole = groups.shape == (rows,) and groups.dtype.kind in "biu"
    if not is_whole or groups.min() < 0 or groups.max() >= MAX_SUBGROUPS:
        raise InputError(f"subgroups must be {rows} whole numbers from 0 to {MAX_SUBGROUPS:,}.")
    return groups.astype(int)
