"""Values that are not what they seem: fill values, wild cells and wide gaps."""

import re
from collections.abc import Iterator

import numpy as np

from hardy._findings import Finding, Histogram
from hardy._types import Floats, Ints, Mask
from hardy._words import agree, count, names, number, percent, quote
from hardy.tables import Columns, Target, as_floats

MIN_DISTINCT = 10
BINS = 30
MIN_ZEROS = 10  # fewer may well be real
SENTINEL = re.compile(r"0|-1|-?(9+|9{2,}[78]|8{3,}|7{3,})(\.9+)?|-10{2,}")


def check_columns(columns: Columns) -> Iterator[Finding]:
    for name, cells in columns.items():
        if cells.dtype.is_numeric():
            values = as_floats(cells)
            yield from _check_numbers(name, values[np.isfinite(values)], len(cells), False)
    gappy = {name: c.null_count() for name, c in columns.items() if c.null_count() > len(c) / 2}
    if gappy:
        worst = max(gappy, key=gappy.__getitem__)
        message = (
            f"{names(gappy)} {agree(len(gappy), 'is', 'are')} missing in most rows "
            f"({agree(len(gappy), '', 'up to ')}{percent(gappy[worst] / len(columns[worst]))}); "
            "a gap is used as information, so check that it will mean the same in future."
        )
        yield Finding("missing-values", "info", message, tuple(gappy), gappy[worst])


def check_target(target: Target) -> Iterator[Finding]:
    return _check_numbers(target.name, target.values, len(target.values), True)


def _check_numbers(name: str, values: Floats, rows: int, is_target: bool) -> Iterator[Finding]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= MIN_DISTINCT:
        return

    def finding(kind: str, marked: Mask, what: str, cure: str, grave: bool) -> Finding:
        n = int(counts[marked].sum())
        where = f"{count(n, 'row')} ({percent(n / rows)})"
        message = f"{quote(name)} {what.format(where)}; {cure}"
        plot = _histogram(name, distinct, counts, marked)
        return Finding(kind, "warning" if grave else "info", message, (name,), n, plot)

    fills = np.zeros(len(distinct), dtype=bool)
    for at in _fill_values(distinct, counts):
        fills[at] = True
        rest = np.delete(distinct, at)
        what = (
            f"is exactly {number(distinct[at])} in {{}} but otherwise runs from {number(rest[0])} "
            f"to {number(rest[-1])}, so that is probably a code or filler and not a measurement"
        )
        cure = "blank it at the source if it means unknown."
        is_grave = distinct[at] != 0 or counts[at] >= MIN_ZEROS
        yield finding("fill-value", distinct == distinct[at], what, cure, is_grave)

    wild = np.zeros(len(distinct), dtype=bool)
    wild[~fills] = _wild(distinct[~fills], counts[~fills])
    if wild.any():
        usual = distinct[~wild & ~fills]
        farthest = max(distinct[wild], key=lambda value: abs(value - usual.mean()))
        what = (
            f"is far outside its usual {number(usual[0])} to {number(usual[-1])} in {{}}, "
            f"reaching {number(farthest)}"
        )
        cure = "check for a wrong unit or a typing slip."
        yield finding("wild-cells", wild, what, cure, True)

    if is_target and not fills[-1] and counts[-1] > max(0.01 * rows, 10 * counts[-6:-1].mean()):
        what = f"stops at {number(distinct[-1])} in {{}}, as if capped"
        cure = "expect predictions for the largest cases to be too low."
        yield finding("capped-target", distinct == distinct[-1], what, cure, False)


def _fill_values(distinct: Floats, counts: Ints) -> Iterator[int]:
    """Find repeated values that sit apart from the rest, or tower over their neighbours."""
    for end, inward in ((0, 1), (len(distinct) - 1, -1)):
        value, neighbour = distinct[end], distinct[end + inward]
        if counts[end] < 3 or not SENTINEL.fullmatch(f"{value:.12g}"):
            continue
        low, high = _quartiles(np.delete(distinct, end), np.delete(counts, end))
        step = np.median(np.diff(distinct))
        thinning = np.abs(np.diff(distinct[::inward][1:5])).max()  # a tail's last steps are long
        is_apart = abs(neighbour - value) > max(high - low, 5 * step, 3 * thinning)
        is_true_zero = value == 0 and 2 * counts[end] > counts.sum()  # as in claims or tips
        is_lone_negative = value < 0 <= neighbour and counts[end] > counts[end + inward]
        if (is_apart and not is_true_zero) or is_lone_negative:
            yield end
    # A mean or median written into the gaps: one value that is common and not at all round.
    at = int(np.argmax(counts))
    towers = counts[at] > max(0.03 * counts.sum(), 20, 20 * np.delete(counts, at).max())
    if towers and 0 < at < len(distinct) - 1 and distinct[at] != float(f"{distinct[at]:.2g}"):
        yield at


def _wild(distinct: Floats, counts: Ints) -> Mask:
    """Mark the few values that lie beyond a gap several times wider than all that precedes it.

    A heavy tail thins out step by step, so it has no such gap.
    """

    def above(values: Floats, weights: Ints) -> Mask:
        centre = np.median(values)
        spread = np.subtract(*np.quantile(values, [0.75, 0.25]))
        rows_beyond = weights.sum() - np.cumsum(weights)[:-1]
        reach = np.maximum(values[:-1] - centre, spread)
        breaks = (np.diff(values) > 3 * reach) & (values[1:] > centre + 10 * spread)
        breaks &= (rows_beyond <= max(0.1 * weights.sum(), 1)) & (values[:-1] > centre)
        if values[0] > 0:  # sizes that span many magnitudes, as of animals, leap by a few times
            breaks &= (values[:-1] < 1000 * values[0]) | (values[1:] > 8 * values[:-1])
        return np.r_[False, np.logical_or.accumulate(breaks)]

    return above(distinct, counts) | above(-distinct[::-1], counts[::-1])[::-1]


def _quartiles(distinct: Floats, counts: Ints) -> Floats:
    return np.quantile(distinct, [0.25, 0.75], weights=counts, method="inverted_cdf")


def _histogram(name: str, distinct: Floats, counts: Ints, marked: Mask) -> Histogram:
    bins = np.linspace(distinct[0], distinct[-1], BINS + 1)
    every, some = (np.histogram(distinct, bins, weights=w)[0] for w in (counts, counts * marked))
    return Histogram(name, bins.tolist(), every.tolist(), some.tolist())
