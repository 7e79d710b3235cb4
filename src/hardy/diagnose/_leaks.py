"""Columns that give the target away.

A strong column is not a leak: on an easy table several columns each predict well, and the model
does nearly as well without them. So a column is named only if it all but equals the target, or if
it is a near copy whose removal multiplies the model's loss.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hardy._features import Examples
from hardy._findings import Bars, Finding
from hardy._types import Array, Floats, Ints
from hardy._words import agree, count, names, quote
from hardy.diagnose._comparison import headline
from hardy.tables import Schema, Split
from hardy.trees import fit_plain

MAX_ROWS = 20_000
MIN_ROWS = 40
MAX_TERMS = 4
MAX_FORMULA_COLUMNS = 200
CODED_LEVELS = 10
# Shares of the target's variance that one column explains alone.
COPY, NEAR_COPY, TELLING = 0.97, 0.8, 0.5
FORMULA = 0.9999
LOSS_RATIO = 3


def check_leaks(examples: Examples, split: Split, schema: Schema, target: str) -> Iterator[Finding]:
    if len(examples) < MIN_ROWS or len(schema.encoders) < 2 or not split.test.any():
        return
    rng = np.random.default_rng(0)
    train, test = (rng.permutation(np.flatnonzero(m))[:MAX_ROWS] for m in (split.train, split.test))
    some = examples[np.r_[train, test][:MAX_ROWS]]
    values, owners = some.features.values, schema.owners
    skill = np.array([_skill(some, j) for j in range(values.shape[1])])

    certain = skill >= COPY
    if not some.n_classes:
        certain[_formula(some)] = True
    likely = certain.copy()
    for j in np.flatnonzero(skill >= NEAR_COPY) if some.n_classes else ():
        is_coded = j in some.features.categorical or len(np.unique(values[:, j])) <= CODED_LEVELS
        likely[j] |= is_coded or np.isnan(values[:, j]).mean() > 0.1
    if not likely.any():
        return

    def predict_without(features: Array) -> Floats:
        dropped = np.isin(owners, owners[np.flatnonzero(features)])
        fitted, constant = examples[train], examples.features[np.zeros_like(train)]
        fitted = replace(fitted, features=fitted.features.borrow(dropped, constant))
        return fit_plain(fitted, split.folds[train] == 0).predict(examples.features[test])

    def loss(predicted: Floats) -> float:
        return float(np.mean((predicted - examples[test].outcomes()) ** 2))

    # A leak often has accomplices, which would take its place in the score without it.
    telling = likely | (skill >= TELLING) if some.n_classes else likely
    leaks, full = certain, predict_without(np.zeros_like(certain))
    honest = predict_without(certain) if certain.any() else full
    for wider in (likely, telling):
        if wider.sum() > leaks.sum() and len(set(owners[: len(wider)][wider])) < len(schema.names):
            without = predict_without(wider)
            if loss(without) > LOSS_RATIO * loss(honest):
                leaks, honest = wider, without
    if not leaks.any():
        return

    ranked = [j for j in np.argsort(-skill) if leaks[j]]
    columns = tuple(dict.fromkeys(schema.names[owners[j]] for j in ranked))
    metric, scores, texts = headline(examples[test], [full, honest])
    them = agree(len(columns), "it", "them")
    message = (
        f"{names(columns)} {agree(len(columns), 'gives', 'give')} {quote(target)} away: on "
        f"{count(len(test), 'held-out row')} a plain model's {metric} is {texts[0]} with {them} "
        f"and {texts[1]} without, so leave {them} out with --ignore unless you will know {them} "
        "when you predict."
    )
    plot = Bars([f"{metric} with {them}", f"{metric} without"], scores, texts)
    yield Finding("leak", "serious", message, columns, len(examples), plot)


def _skill(examples: Examples, feature: int) -> float:
    """Return the leave-one-out share of the target's variance that one feature explains."""
    column, y = examples.features.values[:, feature], examples.y
    bins = _bins(column, feature in examples.features.categorical)
    size = np.bincount(bins)
    if examples.n_classes:
        cells = np.bincount(bins * examples.n_classes + y, minlength=len(size) * examples.n_classes)
        squares = np.sum(cells.reshape(len(size), -1) ** 2, axis=1)
        within = size - squares / np.maximum(size, 1)
        variance = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    else:
        y = np.searchsorted(np.sort(y), y) / len(y)  # ranks, so that any monotone recoding counts
        within = np.bincount(bins, y**2) - np.bincount(bins, y) ** 2 / np.maximum(size, 1)
        variance = y.var()
    left = np.where(size > 1, within * (size / np.maximum(size - 1, 1)) ** 2, size * variance)
    return float(1 - left.sum() / (len(y) * variance)) if variance else 0.0


def _bins(column: Floats, is_category: bool) -> Ints:
    distinct, bins, counts = np.unique(column, return_inverse=True, return_counts=True)
    most = min(len(column) // 4, 200)
    if is_category or len(distinct) <= most:
        return bins
    coarse = (np.cumsum(counts) - counts / 2) * most // len(column)
    return np.where(np.isnan(distinct), most, coarse).astype(int)[bins]


def _formula(examples: Examples) -> list[int]:
    """Find up to a few numeric features whose weighted sum, or product, is the target."""
    values, y = examples.features.values, examples.y
    numeric = np.setdiff1d(
        np.flatnonzero(np.isnan(values).mean(axis=0) < 0.1), examples.features.categorical
    )
    numeric = numeric[: min(MAX_FORMULA_COLUMNS, len(y) // 4)]
    table = np.column_stack([values[:, numeric], y])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < max(MIN_ROWS, 2 * len(numeric)):
        return []
    logs = np.log(np.where((table > 0).all(axis=0), table, 1.0))
    for form in (table, logs):
        form = (form - form.mean(axis=0)) / np.maximum(form.std(axis=0), 1e-300)
        gram = form.T @ form / len(form)
        weights = np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1], rcond=1e-10)[0]
        order = np.argsort(-np.abs(weights))
        for size in range(1, min(MAX_TERMS, len(numeric)) + 1):
            terms = order[:size]
            fit = np.linalg.lstsq(gram[np.ix_(terms, terms)], gram[terms, -1], rcond=1e-10)[0]
            if fit @ gram[terms, -1] >= FORMULA:
                return numeric[terms].tolist()
    return []
