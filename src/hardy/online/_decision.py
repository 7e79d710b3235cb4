"""What a bandit is offered, and the record of what it chose."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hardy._errors import InputError
from hardy._types import Floats
from hardy._words import count, quote
from hardy.online._columns import Columns, records


class Decision(NamedTuple):
    """What `Bandit.choose` returns. To learn from or evaluate on a log, build these from it.

    Attributes
    ----------
    action
        One of `actions` or, without them, the position of a row of `contexts`.
    probability
        The chance with which it was chosen.
    contexts
        A row for each action, or one row for all.
    actions
        Those on offer.
    probabilities
        The chance of each.
    """

    action: Any
    probability: float
    contexts: Any
    actions: Sequence[Hashable] | None = None
    probabilities: Sequence[float] | None = None


class Offer(NamedTuple):
    """Checked contexts. `columns` differs from the bandit's if they bring new ones."""

    rows: Floats
    is_shared: bool
    labels: tuple[Hashable, ...] | None
    columns: Columns
    contexts: Any = None  # a copy, as callers reuse their arrays and dicts


def labels_of(actions: Any) -> tuple[Hashable, ...] | None:
    if actions is None:
        return None
    with suppress(TypeError):
        labels = tuple(range(actions) if isinstance(actions, Integral) else actions)
        if labels and len(set(labels)) == len(labels) and not isinstance(actions, str):
            return labels
    raise InputError(
        f"actions must be a count, or a list of different labels, not {quote(actions)}."
    )


def read_offer(
    contexts: Any, labels: tuple[Hashable, ...] | None, columns: Columns, grows: bool
) -> Offer:
    contexts = _copied(contexts)
    if is_shared := _is_one_row(contexts):
        if labels is None:
            raise InputError("With one context for all actions, give the actions too.")
        rows, columns = columns.read_one(contexts, grows)
    else:
        rows, columns = columns.read(contexts, grows)
        if labels and len(labels) != len(rows):
            raise InputError(
                f"There are {count(len(labels), 'action')}, but {count(len(rows), 'row')}."
            )
    return Offer(rows, is_shared, labels, columns, contexts)


def read_choice(decision: Decision, columns: Columns) -> Offer:
    """Return the offer of the chosen action alone."""
    if not isinstance(decision, Decision):
        raise InputError(f"Give the Decision that choose returned, not {quote(decision)}.")
    contexts, action = decision.contexts, decision.action
    if is_shared := _is_one_row(contexts):
        labels = labels_of([action])
    else:
        labels, offered = None, labels_of(decision.actions) or range(len(contexts))
        if action not in offered or len(offered) != len(contexts):
            raise InputError(f"The decision has no row for its action, {quote(action)}.")
        contexts = contexts[offered.index(action)]
    row, columns = columns.read_one(contexts, grows=True)
    return Offer(row, is_shared, labels, columns)


def read_choices(decisions: Iterable[Decision], columns: Columns) -> list[Offer]:
    offers: list[Offer] = []
    for decision in decisions:
        offers.append(read_choice(decision, offers[-1].columns if offers else columns))
        if offers[-1].is_shared != offers[0].is_shared:
            raise InputError("Some decisions have one context, and others a row for each action.")
    return offers


def _is_one_row(contexts: Any) -> bool:
    if type(contexts) is np.ndarray:
        return contexts.ndim < 2
    return not (
        isinstance(contexts, list | tuple) and contexts and isinstance(contexts[0], Iterable)
    )


def _copied(contexts: Any) -> Any:
    if type(contexts) is np.ndarray:
        return contexts.copy()
    if hasattr(contexts, "columns"):
        return records(contexts)
    if isinstance(contexts, list | tuple):
        return [copy(row) for row in contexts]
    return contexts.toarray() if sparse.issparse(contexts) else copy(contexts)
