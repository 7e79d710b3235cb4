"""Training any encoder on any objective, with a schedule, progress and checkpoints."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from hardy._choices import check_choice, check_count
from hardy._progress import announce
from hardy.deep import _machine
from hardy.deep._checkpoints import Checkpoint
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, digest
from hardy.deep._descent import check_finite, check_rates, descend
from hardy.deep.objectives import Batch, Objective

WARM_UP = 0.1
REPORTS = 100


@dataclass(frozen=True)
class Training:
    """How to train. The optimiser is AdamW.

    Parameters
    ----------
    steps, batch_size
        Each step draws `batch_size` source and deployment examples, with replacement, in each
        process. None takes all of them.
    learning_rate, weight_decay
    head_rate
        The factor by which the head's learning rate exceeds the encoder's.
    schedule
        ``"cosine"`` rises over the first tenth of the steps, and then falls to 0.
    augment
        Makes a random view of a batch of inputs, such as `Augment()` or `Perturb()`.
    mixed_precision
        Run the encoder in what `accelerate launch` asks for, or in bfloat16 if the hardware has it.
    random_state
        Seeds the batches and the views. PyTorch's own generator is left alone.
    checkpoints
        A folder. The same call then resumes from where it was stopped, with the same result.
    """

    steps: int = 1000
    batch_size: int | None = 64
    learning_rate: float = 0.006
    weight_decay: float = 0.05
    schedule: Literal["cosine", "constant"] = "cosine"
    augment: Callable[[Tensor], Tensor] | None = None
    head_rate: float = 1
    mixed_precision: bool = True
    random_state: int = 0
    checkpoints: str | PathLike[str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_count("batch_size", 1 if self.batch_size is None else self.batch_size)
        check_choice("schedule", self.schedule, "cosine", "constant")
        check_rates(min(self.learning_rate, self.head_rate), self.weight_decay)

    def rate(self, step: int) -> float:
        done = (step + 0.5) / self.steps
        falling = (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
        share = 1 if self.schedule == "constant" else done / WARM_UP if done < WARM_UP else falling
        return self.learning_rate * share


def train(
    model: Classifier,
    objective: Objective,
    source: Any,
    deploy: Any = None,
    training: Training | None = None,
) -> list[float]:
    """Train the model in place, leave it in evaluation mode, and return the steps' losses.

    `source` is a dataset of inputs, classes and perhaps domains, or a tuple of those as tensors or
    arrays. `deploy` is inputs alone: any classes in it are never read.

    Examples
    --------
    >>> from hardy.deep import MLPEncoder
    >>> from hardy.deep.objectives import DANN
    >>> x = torch.linspace(-1, 1, 100)[:, None]
    >>> model = Classifier.around(MLPEncoder(1), x, classes=2)
    >>> losses = train(model, DANN(), (x, x[:, 0] > 0), x + 0.01, Training(steps=100))
    >>> model.chances(torch.tensor([[-0.5], [0.5]])).argmax(1)
    tensor([0, 1])
    """
    training = replace(training or Training(), **objective.settings())
    machine = _machine.accelerator()
    source, deploy = objective.checked(model, source, deploy)
    model.precision = _machine.half_precision(machine) if training.mixed_precision else None
    with _machine.seeded(training.random_state):
        objective.prepare(model.to(machine.device), source, deploy)
        whole = nn.ModuleList([model, objective]).to(machine.device).train()
        _machine.average(machine, whole.parameters())
        if not (trained := objective.trained(model)):
            objective.finish(model.eval())
            model.precision = None
            return []
        adam = _adam(trained, model, training)
        optimiser, checkpoint = machine.prepare(adam), None
        if training.checkpoints is not None:
            data = [part.fingerprint() for part in (source, deploy) if part is not None]
            identity = repr(
                (training, objective, data, machine.num_processes, digest(*whole.parameters()))
            )
            checkpoint = Checkpoint(
                Path(training.checkpoints), identity, whole=whole, optimiser=adam
            )
        steps = range(checkpoint.restore() if checkpoint else 0, training.steps)

        def backward(loss: Tensor) -> None:
            machine.backward(loss)
            _machine.average(machine, (p.grad for p in trained if p.grad is not None))

        batches = _batches(source, deploy, objective.uses_domains, training, steps, adam, machine)
        losses = []
        for step, loss in zip(
            steps, descend(lambda b: objective(model, b), optimiser, batches, backward), strict=True
        ):
            losses.append(loss)
            if is_last := step + 1 == training.steps:
                objective.finish(model)
                _machine.average(machine, whole.buffers())
            if is_last or step % max(training.steps // REPORTS, 10) == 0:
                check_finite(trained)
                announce(f"{type(objective).__name__}: step {step + 1:,} of {training.steps:,}")
                if checkpoint and machine.is_main_process:
                    checkpoint.save(step + 1, is_last)
    model.eval().zero_grad()
    model.precision = None
    return [float(loss) for loss in losses]


def _adam(trained: list[nn.Parameter], model: Classifier, training: Training) -> torch.optim.AdamW:
    head = set(model.head.parameters())
    groups = [
        {"params": [p for p in trained if p not in head], "share": 1},
        {"params": [p for p in trained if p in head], "share": training.head_rate},
    ]
    return torch.optim.AdamW(groups, weight_decay=training.weight_decay, fused=True)


def _batches(
    source: Data,
    deploy: Data | None,
    by_domain: bool,
    training: Training,
    steps: range,
    optimiser: torch.optim.Optimizer,
    machine: Any,
) -> Iterator[Batch]:
    """Each step has its own seed and rate, so that a resumed run needs only to know its step."""
    groups = [torch.arange(len(source))]
    if by_domain and source.domains is not None:
        groups = [groups[0][source.domains == domain] for domain in source.domains.unique()]
    others = torch.arange(len(deploy) if deploy else 0)

    def drawn(rows: Tensor) -> Tensor:
        size = training.batch_size
        return rows[torch.randint(len(rows), (size,))] if size and len(rows) else rows

    batch = None
    for step in steps:
        _machine.reseed(training.random_state, step, machine.process_index)
        for group in optimiser.param_groups:
            group["lr"] = group["share"] * training.rate(step)
        if batch is None or training.batch_size:  # a full batch is loaded only once
            rows = source[torch.cat([drawn(group) for group in groups])]
            batch = Batch(
                rows, deploy, drawn(others), training.augment, step, training.steps, machine.device
            )
        batch.step = step
        yield batch
