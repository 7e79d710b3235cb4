"""Tasks without labels that both domains share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep.objectives._base import Batch, Objective


def _quadrant(images: Tensor, which: int) -> Tensor:
    part = images.chunk(2, 2)[which // 2].chunk(2, 3)[which % 2]
    return functional.interpolate(part, images.shape[2:], mode="bilinear")


TASKS: dict[str, tuple[int, Callable[[Tensor, int], Tensor]]] = {
    "rotation": (4, lambda images, which: images.rot90(which, (2, 3))),
    "flip": (2, lambda images, which: images.flip(2) if which else images),
    "location": (4, _quadrant),
}


@dataclass(eq=False)
class UDASS(Objective):
    """Cross-entropy, plus telling how images of both domains were changed (Sun et al., 2019).

    `tasks` are among ``"rotation"``, ``"flip"`` and ``"location"``; they take turns, a step each.
    It runs for all its steps, where the paper stops early.
    """

    tasks: Sequence[str] = tuple(TASKS)

    def prepare(self, model: Classifier, source: Data, deploy: Data | None) -> None:
        shape = source.shape
        if len(shape) != 3 or shape[1] != shape[2]:
            raise InputError("UDA-SS needs square images, so it cannot run on frozen features.")
        for task in self.tasks:
            check_choice("Each task", task, *TASKS)
        self.heads = nn.ModuleList(
            nn.Linear(model.head.in_features, TASKS[task][0]) for task in self.tasks
        )

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        turn = batch.step % len(self.tasks)
        (count, change), views = TASKS[self.tasks[turn]], batch.view(batch.x, batch.deploy)
        changed = [change(views[which::count], which) for which in range(count)]
        answers = torch.cat(
            [batch.y.new_full((len(part),), which) for which, part in enumerate(changed)]
        )
        plain, asked = model.encode(torch.cat([views[: len(batch.x)], *changed])).split(
            [len(batch.x), len(answers)]
        )
        error = functional.cross_entropy(model.head(plain), batch.y)
        return error + functional.cross_entropy(self.heads[turn](asked), answers)
