"""Choosing the rows to hold out, and saying why."""

from dataclasses import dataclass

import numpy as np

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._types import Ints
from hardy._words import count, quote
from hardy.tables import (
    Context,
    Spelling,
    Split,
    Survey,
    Target,
    link,
    read_entities,
    read_times,
    split_rows,
)

MAX_GROUP_SHARE = 0.5
MAX_TRAINING_ROWS = 1_500_000  # for the choices and the comparison; the saved model gets all rows


@dataclass(frozen=True)
class Holdout:
    split: Split
    groups: Ints
    phrase: str  # completes "Both were scored on 200 rows: ..."
    is_later: bool


def hold_out(
    target: Target,
    copies: Ints,
    context: Context,
    survey: Survey,
    spelling: Spelling,
    rng: np.random.Generator,
    notes: list[Finding],
) -> Holdout:
    """Split by the entity and time that the user named or, failing that, that were noticed."""
    groups, kept_whole = copies, ["repeated rows"] * int(copies.max() + 1 < len(copies))
    for name, cells in (context.entity or survey.entity).items():
        entities = read_entities(cells)
        groups = link(copies, entities)
        if np.bincount(groups).max() > MAX_GROUP_SHARE * len(groups):
            groups, kept_whole = entities, []  # look-alike rows chain most entities together
        kept_whole.insert(0, f"rows of one {quote(name)}")
        message = (
            f"{quote(name)} has {count(entities.max() + 1, 'entity', 'entities')} in "
            f"{count(len(entities), 'row')}, so each one's rows were kept on the same side of "
            "every split, and the scores are for entities that the model has not seen."
        )
        notes.append(Finding("split", "info", message, (name,)))

    strata = target.values
    if target.task == "regress":
        strata = np.searchsorted(np.quantile(strata, np.arange(1, 10) / 10), strata)
    split, phrase, is_later = (
        split_rows(groups, strata, None, rng),
        "a random fifth of the table",
        False,
    )

    for name, cells in (context.time or survey.time).items():
        times = read_times(name, cells, spelling)
        ranks = times.rank("dense").to_numpy().astype(float)
        in_time = split_rows(groups, strata, ranks, rng)
        if len(np.unique(in_time.folds[in_time.train])) < 2 or not in_time.test.any():
            if context.time:
                raise InputError(
                    f"Too few rows are early in {quote(name)} to train on; drop --time."
                )
            continue
        start = str(times.filter(in_time.test).min()).removesuffix(" 00:00:00")
        split, phrase, is_later = in_time, f"the latest by {quote(name)}, from {start} on", True
        cure = "" if context.time else "; --keep treats it as an ordinary column"
        message = (
            f"{quote(name)} says when each row happened, so the model was scored on the latest "
            f"{count(split.test.sum(), 'row')}, from {start} on, after training on earlier "
            f"ones{cure}."
        )
        notes.append(Finding("split", "info", message, (name,)))

    if len(np.unique(split.folds[split.train])) < 2:
        raise InputError(
            "All rows belong to one entity, so none can be held out; choose another --entity."
        )
    if kept_whole:
        phrase += f", with {' and '.join(kept_whole)} kept together"
    return Holdout(split.thinned(groups, MAX_TRAINING_ROWS, rng), groups, phrase, is_later)
