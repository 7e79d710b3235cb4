"""What predicts a bandit's losses: one model for all actions, or one for each.

Each scorer takes a matrix of rows for model 0, or one row and the numbers of the models to ask.
"""

import copy
from contextlib import suppress
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from hardy._errors import InputError
from hardy._types import Floats
from hardy.online._columns import Columns
from hardy.online._feedback import location
from hardy.online._regressor import OnlineRegressor
from hardy.online._stream import Stream

RECENT = 1024


@dataclass
class Optimistic:
    """hardy's own fits. They judge feedback together, and each knows its standard errors."""

    stream: Stream

    def __post_init__(self) -> None:
        width = self.stream.width
        self._maps = np.zeros((len(self.stream.tracks), width + 1, width + 2))
        self._refresh(range(len(self.stream.tracks)))

    def prepare(self, models: int, columns: Columns) -> None:
        if columns.width > self.stream.width:
            self.stream.widen(columns.width)
        while len(self.stream.tracks) < models:
            self.stream.add_track()
        self.__post_init__()

    def scores(self, rows: Floats, models: list[int] | None, optimism: float) -> list[float]:
        """Return the predicted losses, less that many standard errors."""
        if models is None:
            mapped = rows.dot(self._slopes)
            mapped += self._offsets
        else:
            maps = self._maps if models == self._all else self._maps[models]
            mapped = rows @ maps[:, :-1] + maps[:, -1]
        errors = mapped[:, 1:]
        pairs = zip(mapped[:, 0].tolist(), np.vecdot(errors, errors).tolist(), strict=True)
        return [loss - optimism * variance**0.5 for loss, variance in pairs]

    def learn(self, model: int, row: Floats, loss: float) -> None:
        if changed := self.stream.add(model, row, loss, 1.0):
            self._refresh(changed)

    def _refresh(self, models: Any) -> None:
        """A map takes a row to its prediction, then a vector as long as its standard error."""
        survey = self.stream.survey
        self.spread = survey.spread if survey else 1.0
        if survey:
            for model in models:
                self._maps[model, :, 0] = self.stream.plane(model)
                self._maps[model, :, 1:] = survey.raw(self.stream.tracks[model].root * self.spread)
        self._all = list(range(len(self._maps)))
        self._slopes, self._offsets = self._maps[:1, :-1].sum(0), self._maps[:1, -1].sum(0)


@dataclass
class Delegated:
    """Copies of a regressor with `learn_one` and `predict_one`, or `partial_fit` and `predict`."""

    template: Any
    models: list[Any] = field(default_factory=list)
    names: list[Any] = field(default_factory=list)
    recent: list[float] = field(default_factory=list)
    spread: float = 1.0

    def __post_init__(self) -> None:
        self._takes_rows = hasattr(self.template, "learn_one")
        if not self._takes_rows and not hasattr(self.template, "partial_fit"):
            kind = type(self.template).__name__
            raise InputError(f"The regressor needs learn_one or partial_fit; {kind} has neither.")

    def prepare(self, models: int, columns: Columns) -> None:
        self.models += [copy.deepcopy(self.template) for _ in range(models - len(self.models))]
        is_ours = isinstance(self.template, OnlineRegressor)
        self.names = columns.names or ([] if is_ours else list(range(columns.width)))

    def scores(self, rows: Floats, models: list[int] | None, optimism: float) -> list[float]:
        if models is None:
            losses = self._predict(self.models[0], rows)
        else:
            losses = [self._predict(self.models[model], rows[None])[0] for model in models]
        if not all(map(isfinite, losses)):
            raise InputError("The regressor predicted a loss that is not finite; it has diverged.")
        return losses

    def learn(self, model: int, row: Floats, loss: float) -> None:
        if self._takes_rows:
            self.models[model].learn_one(self._shown(row), loss)
        else:
            self.models[model].partial_fit(row[None], [loss])
        self.recent.append(loss)
        if len(self.recent).bit_count() == 1:
            self.spread = location(np.array(self.recent))[1] or self.spread
            del self.recent[:-RECENT]

    def _predict(self, model: Any, rows: Floats) -> list[float]:
        if self._takes_rows:
            return [float(model.predict_one(self._shown(row)) or 0) for row in rows]
        with suppress(NotFittedError):
            return model.predict(rows).tolist()
        return [0.0] * len(rows)

    def _shown(self, row: Floats) -> Any:
        return dict(zip(self.names, row.tolist(), strict=True)) if self.names else row
