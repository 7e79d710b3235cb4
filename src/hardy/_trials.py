"""What every candidate model offers: held-out predictions, and a way to refit."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Protocol, TypeVar

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController, threadpool_limits

from hardy._features import Examples, Features
from hardy._types import Array, Floats, Ints, Mask

Item = TypeVar("Item")
Result = TypeVar("Result")

_is_confined = ContextVar("is_confined", default=False)


class Predictor(Protocol):
    def predict(self, features: Features) -> Floats:
        """Return a number for each row, or a row of class probabilities."""


@dataclass(frozen=True)
class Trial:
    name: str
    held_out: Floats  # each row's prediction by a model that did not train on its fold
    refit: Callable[[Examples], Predictor]  # with the settings that the folds chose
    resolution: float = 1e-5  # class probabilities below this tell the blend nothing more


def each_fold(folds: Ints) -> list[Mask]:
    return [folds == fold for fold in np.unique(folds)]


def cores() -> int:
    return 1 if _is_confined.get() else cpu_count()


@contextmanager
def one_core() -> Iterator[None]:
    """Keep hardy and the native libraries to one thread, as other processes have the rest."""
    token = _is_confined.set(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _is_confined.reset(token)


def single_threaded_blas() -> AbstractContextManager[object]:
    """Folds run side by side, and BLAS threads would only fight them for the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map on threads. The libraries that do the work release the interpreter's lock."""
    if cores() == 1:
        return list(map(work, items))
    pool = ThreadPoolExecutor(cores())
    try:
        with warnings.catch_warnings():  # restores the filters, which libraries swap unguarded
            return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def assemble(folds: Ints, parts: list[Array]) -> Array:
    """Put each fold's predictions back in row order."""
    joined = np.concatenate(parts)
    return joined[np.argsort(np.argsort(folds, kind="stable"))]


def cross_predict(fit: Callable[[Examples], Predictor], examples: Examples, folds: Ints) -> Floats:
    def predict(fold: Mask) -> Floats:
        return fit(examples[~fold]).predict(examples.features[fold])

    return assemble(folds, in_parallel(predict, each_fold(folds)))
