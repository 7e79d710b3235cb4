"""How soon DANN reaches an accuracy here and in skada.deep, and the cost of loading and views.

    python benchmarks/deep_speed.py FOLDER [race loading]

Both train the same network with the same batch size, optimiser and peak rate.
Scoring is not timed.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from images import Labelled, accuracy, load, small_network
from rivals import run_parts, timed

from hardy.deep import Augment, Classifier, Training, train
from hardy.deep.objectives import DANN, Batch, SelfTraining, SourceOnly

STEPS, EVERY, RATE = 400, 20, 0.006
LEVELS = (60, 70, 80, 85, 90)


class Finished(Exception):
    """Ends either library's loop at the same step."""


class Clock:
    """Notes the training time at which each level of accuracy is first reached."""

    def __init__(self, model: Classifier, test: Labelled) -> None:
        self.model, self.test, self.steps, self.reached = model, test, 0, {}
        self.start = time.perf_counter()

    def tick(self) -> None:
        self.steps += 1
        if self.steps % EVERY == 0:
            seconds = time.perf_counter() - self.start
            score = accuracy(self.model, self.test)
            self.reached = {level: seconds for level in LEVELS if level <= score} | self.reached
            self.step_time, self.start = seconds / self.steps, time.perf_counter() - seconds
            if self.steps >= STEPS:
                raise Finished


@dataclass(eq=False)
class TimedDANN(DANN):
    clock: Clock | None = None

    def forward(self, model: Classifier, batch: Batch) -> torch.Tensor:
        self.clock.tick()
        return super().forward(model, batch)


def _ours(clock: Clock, source: Labelled, deploy: torch.Tensor, training: Training) -> None:
    train(clock.model, TimedDANN(clock=clock), source, deploy, training)


def _skada(clock: Clock, source: Labelled, deploy: torch.Tensor, setting: tuple) -> None:
    weight, augment = setting
    from skada.deep import DANN as SkadaDANN
    from skorch.callbacks import Callback

    class Ticking(Callback):
        def on_batch_end(self, *_: object, **__: object) -> None:
            clock.tick()

    class Network(torch.nn.Module):
        def __init__(self, model: Classifier) -> None:
            super().__init__()
            self.encoder, self.head = model.encoder, model.head

        def forward(self, x: torch.Tensor, sample_weight: object = None) -> torch.Tensor:
            return self.head(self.encoder(augment(x) if augment else x))

    net = SkadaDANN(
        Network(clock.model),
        "encoder",
        reg=weight,
        num_features=clock.model.head.in_features,
        batch_size=64,
        max_epochs=1000,
        train_split=None,
        lr=RATE,
        optimizer=torch.optim.AdamW,
        optimizer__weight_decay=0.05,
        callbacks=[Ticking()],
        verbose=0,
    )
    X, y = (
        (torch.cat([source[0], deploy]) / 255).numpy(),
        np.r_[source[1], np.full(len(deploy), -1)],
    )
    clock.start = time.perf_counter()
    net.fit(X, y, sample_domain=np.where(y < 0, -2, 1))


def race(folder: Path) -> None:
    source, deploy = load(folder, "usps", split="train"), load(folder, "mnist", split="train")[0]
    test = tuple(part[::10] for part in load(folder, "mnist", split="test"))
    train(small_network(source, 0), DANN(), source, deploy, Training(2))  # imports
    for seed in range(3):
        plain = Training(STEPS, random_state=seed)
        runs = {
            "hardy": (_ours, replace(plain, augment=Augment())),
            "hardy, no views": (_ours, plain),
            "skada, weight 1": (_skada, (1.0, None)),
            "skada, weight 0.1": (_skada, (0.1, None)),
            "skada, with hardy's views": (_skada, (1.0, Augment())),
        }
        for name, (run, setting) in runs.items():
            with suppress(Finished):
                run(clock := Clock(small_network(source, seed), test), source, deploy, setting)
            reached = {level: round(clock.reached[level], 1) for level in sorted(clock.reached)}
            print(
                seed,
                name,
                f"{1000 * clock.step_time:.1f} ms a step; seconds to",
                reached,
                flush=True,
            )


def loading(folder: Path) -> None:
    source, deploy = load(folder, "mnist", split="train"), load(folder, "usps", split="train")[0]

    class Unchanged(SourceOnly):
        """Does all of a step but the network's work."""

        uses_deploy = True

        def forward(self, model: Classifier, batch: Batch) -> torch.Tensor:
            batch.view(*(getattr(batch, side) for side in self.sides))
            return model.head.bias.sum()

    for objective, sides in (
        (SourceOnly(), ["x"]),
        (DANN(), ["x", "deploy"]),
        (SelfTraining(0), ["x", "deploy"]),
    ):
        idle, training = Unchanged(), Training(200, augment=Augment())
        idle.sides = sides
        whole, part = (
            timed(lambda o=o, t=training: train(small_network(source, 0), o, source, deploy, t), 3)[
                1
            ]
            for o in (objective, idle)
        )
        print(
            f"{type(objective).__name__}: {5 * whole:.1f} ms a step,",
            f"{part / whole:.0%} on inputs",
        )


if __name__ == "__main__":
    run_parts(__doc__, race, loading)
