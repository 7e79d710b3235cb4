"""Running fits in other processes, and yielding each one's record as it finishes."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import joblib

from hardy._errors import InputError
from hardy._extras import require
from hardy._trials import cores
from hardy.study._data import Dataset
from hardy.study._fit import Fit, Record, run_fit

Finished: TypeAlias = Iterator[tuple[str, Record]]  # by the fit's key
Runner: TypeAlias = Callable[[Sequence[Fit], Sequence[Dataset]], Finished]  # datasets by seed

CRASH = {"error": "The process that ran this fit died, as it does when memory runs out."}
CONNECT_SECONDS = 10


@contextmanager
def runner(scheduler: str | None, workers: int | None) -> Iterator[Runner]:
    if scheduler is None:
        with warnings.catch_warnings():  # joblib replaces a worker that grew, as on importing torch
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield partial(_locally, workers or cores())
        return
    require("distributed", "--scheduler")
    from distributed import Client

    try:
        client: Any = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield partial(_on_cluster, client)


def _locally(workers: int, fits: Sequence[Fit], datasets: Sequence[Dataset]) -> Finished:
    """A crash takes the whole pool down, so the fits that were running are then tried alone."""
    pending, suspects = {fit.key: fit for fit in fits}, 0
    while pending:
        batch = list(pending.values())[: 1 if suspects else None]
        pool = joblib.Parallel(
            max(workers, 2),  # with 1, joblib would run them in this process
            return_as="generator_unordered",
            pre_dispatch=workers,
            batch_size=1,
            initializer=_die_with,
            initargs=(os.getpid(),),
        )
        try:
            for key, record in pool(joblib.delayed(_keyed)(f, datasets[f.seed]) for f in batch):
                del pending[key]
                yield key, record
        except BrokenProcessPool:
            if not suspects:
                suspects = workers
                continue
            yield pending.pop(batch[0].key).key, CRASH
        suspects = max(suspects - 1, 0)


def _keyed(fit: Fit, data: Dataset) -> tuple[str, Record]:
    return fit.key, run_fit(fit, data)


def _die_with(parent: int) -> None:
    """Do not outlive a study that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Windows never changes a parent's number; joblib times idle ones out
        threading.Thread(target=watch, daemon=True).start()


def _on_cluster(client: Any, fits: Sequence[Fit], datasets: Sequence[Dataset]) -> Finished:
    """The data go through the scheduler, which can then hand them out again if a worker dies."""
    from distributed import KilledWorker, as_completed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        held = [client.submit(_Parcel(data).open, pure=False) for data in datasets]
    futures = {client.submit(_keyed, fit, held[fit.seed], pure=False): fit.key for fit in fits}
    for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
        try:
            yield future.result()
        except KilledWorker:
            yield futures[future], CRASH
        except Exception as error:
            raise InputError(
                f"The cluster failed ({error!r}). Check that it is up and has this version of "
                "hardy, then run the study again to resume."
            ) from error


class _Parcel:
    """Hides a dataset from Dask, which would search a dataclass for tasks."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def open(self) -> Dataset:
        return self.data
