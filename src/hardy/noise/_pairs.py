"""Damage that moves labels from one particular class to another."""

from dataclasses import replace

import numpy as np

from hardy._types import Floats, Ints, Mask
from hardy.noise._flips import MAX_PAIR_RATE, MAX_REDRAW, Evidence, Flips

MIN_RATE = 0.07  # ordinary outcomes have floors below this
MIN_CLEAR_SHARE = 0.17
# Even the likeliest buyers or defaulters often do not buy or default: a rare outcome's ceiling
# tends to be real, so most of its class must be clear-cut before it is put down to damage.
RARE_OUTCOME, MIN_CLEAR_SHARE_IF_RARE = 1 / 8, 0.55
MIN_CLASS_ROWS = 10
SWAP_RATE = 0.1


def pairs_to_try(sound: Flips, evidence: Evidence) -> list[Ints]:
    """Find, for each class, up to two labels that stand out among its surer rows."""
    k = len(sound.bias)
    if k == 2:
        return [np.array([[0], [1]]), np.array([[1], [0]])]
    rates, sizes = _confusions(sound, evidence)
    usual = (rates.sum(axis=1, keepdims=True) - rates) / (k - 2)

    def excess_over(expected: Floats) -> Floats:
        return sizes * (rates - expected) / np.sqrt(sizes * expected + 1)

    # Classes that are merely alike get mixed up both ways, so only a heavy swap counts.
    excess = excess_over(usual)
    is_one_way = excess_over(np.maximum(usual, rates.T)) > 2.5
    is_swap = excess_over(np.maximum(usual, SWAP_RATE)) > 4
    stands_out = (is_one_way | is_swap) & (rates - usual > MIN_RATE / 2) & (sizes >= MIN_CLASS_ROWS)
    stands_out &= excess >= np.sort(excess, axis=1)[:, [-2]]
    stands_out &= np.cumsum(stands_out, axis=1) <= 2
    return [np.array(np.nonzero(stands_out))] if stands_out.any() else []


def with_pairs(start: Flips, pairs: Ints, evidence: Evidence) -> Flips:
    rates = np.full(pairs.shape[1], 0.15)
    return replace(start, blend=1.3 * start.blend, pairs=pairs, pair_rates=rates).fitted(evidence)


def show_a_floor(flips: Flips, evidence: Evidence, is_strong: bool) -> Mask:
    """Mark the pairs whose true class has clear-cut rows, among which the rate does not fade."""
    is_binary = len(flips.bias) == 2
    least_clear = MIN_CLEAR_SHARE * (0.8 if is_strong else 2 if len(flips.redraw) else 1)
    if is_binary and np.mean(evidence.y == flips.pairs[0, 0]) < RARE_OUTCOME:
        least_clear = MIN_CLEAR_SHARE_IF_RARE
    clear, (true, given) = clear_shares(flips, evidence), flips.pairs
    is_clear = clear[true] >= least_clear
    if is_binary:  # at the bound, nearly every doubtful row would change class
        return is_clear & (flips.pair_rates < MAX_PAIR_RATE - 0.005)
    rates = _confusions(flips, evidence)[0] - flips.redraw.sum() / len(flips.bias)
    are_alike = rates.T[tuple(flips.pairs)] > MIN_RATE / 2
    fades = _anchored_rates(flips, evidence) < 0.6 * flips.pair_rates
    # A rare class with no place of its own, such as a top grade, lives among another's rows.
    sizes = np.bincount(evidence.y, minlength=len(clear))
    moved = sizes[true] * flips.pair_rates / (1 - flips.pair_rates)
    is_lodger = (moved > sizes[given] / 2) & (clear[given] < MIN_CLEAR_SHARE)
    return is_clear & ~(are_alike & fades) & ~is_lodger


def anchor_rates(flips: Flips, evidence: Evidence) -> Flips:
    """Raise the pairs' rates, or else the redraw's, to what the clearest rows show.

    The likelihood underestimates them when the models have learned the damage well, since their
    scores then stop at the ceiling.
    """
    if len(flips.pair_rates):
        rates = _anchored_rates(flips, evidence).clip(flips.pair_rates, MAX_PAIR_RATE)
        return replace(flips, pair_rates=rates)
    logits, k = flips.logits(evidence.scores), len(flips.bias)
    second, first = np.sort(logits, axis=0)[-2:]
    agrees = logits.argmax(axis=0) == evidence.y
    clearest = _clearest(first - second, agrees, evidence, MIN_CLEAR_SHARE)
    redraw = np.mean(~agrees[clearest]) * k / (k - 1)
    return replace(flips, redraw=np.clip(redraw, flips.redraw, MAX_REDRAW))


def clear_shares(flips: Flips, evidence: Evidence) -> Floats:
    """Return the share of each class that is found in rows where it is at least 80% likely."""
    truth = flips.truth(evidence.scores, evidence.place)
    return np.sum(truth * (truth > 0.8), axis=1) / truth.sum(axis=1).clip(1e-9)


def _confusions(flips: Flips, evidence: Evidence) -> tuple[Floats, Floats]:
    """Return the rate of each other label among the surer half of each class, and those halves."""
    k, truth = len(flips.bias), flips.truth(evidence.scores, evidence.place)
    predicted, sureness = truth.argmax(axis=0), truth.max(axis=0)
    counts = np.zeros((k, k))
    for c in np.unique(predicted):
        members = np.flatnonzero(predicted == c)
        surer = members[sureness[members] >= np.median(sureness[members])]
        counts[c] = np.bincount(evidence.y[surer], minlength=k)
    sizes = counts.sum(axis=1, keepdims=True).clip(1)
    np.fill_diagonal(counts, 0)
    return counts / sizes, sizes


def _anchored_rates(flips: Flips, evidence: Evidence) -> Floats:
    logits, k, redraw = flips.logits(evidence.scores), len(flips.bias), flips.redraw.sum()
    rates = []
    for true, given in flips.pairs.T:
        lead = logits[true] - np.delete(logits, true, axis=0).max(axis=0)
        labels = evidence.y[_clearest(lead, evidence.y == true, evidence)]
        rates.append((np.mean(labels == given) - redraw / k) / (1 - redraw))
    return np.array(rates)


def _clearest(lead: Floats, agrees: Mask, evidence: Evidence, least: float = 0) -> Ints:
    """Take as many of the clearest rows as give the best confidence bound on their agreement.

    A short run of them can be lucky, so it is at least the share `least`.
    """
    ranked = np.argsort(-lead)
    ranked = ranked[~evidence.trusted[ranked] | evidence.trusted.all()]
    rows, skipped = np.arange(1, len(ranked) + 1), int(least * len(ranked))
    bounds = np.cumsum(agrees[ranked]) / rows - 1 / np.sqrt(rows)
    return ranked[: skipped + np.argmax(bounds[skipped:]) + 1]
