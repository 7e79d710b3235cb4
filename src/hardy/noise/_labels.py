"""Choosing among kinds of label damage, and judging each label.

Wrong labels show as a floor: even the rows that most plainly belong to a class carry another label
at a steady rate. A hard problem has no floor; its error keeps falling as the score rises. Damage
is accepted only if the floor raises the held-out likelihood by more than chance would, and if
enough of the class is clear-cut for a floor to be told from a slope.
"""

from dataclasses import replace

import numpy as np

from hardy._types import Floats, Ints, Mask
from hardy.noise._flips import MAX_PAIR_RATE, Evidence, Flips
from hardy.noise._judgement import Damage, Judgement

# Gains in log-likelihood that each addition must earn.
REDRAW_COST, PAIR_COST, GATE_COST = 2.5, 3.3, 0.7
TRUSTED_GAIN = 1.0  # on verified rows, which stands in for a visible floor
ROWS_AT_FULL_COST = 10_000  # beyond this, any small misfit is significant, so the costs grow
MIN_RATE = 0.07  # ordinary outcomes have floors below this
MIN_CLEAR_SHARE = 0.17
MIN_CLASS_ROWS = 10
RARE_SHARE = 0.2
SWAP_RATE = 0.1
MIN_REGION = 0.3
BACKGROUND_RATE = (0.002, 0.02)  # assumed for ranking rows when no damage is evident


def infer_flips(evidence: Evidence) -> Flips:
    """Fit the blend under each kind of damage, and keep the best that the evidence supports."""
    models, k, rows = evidence.scores.shape
    sound = Flips(np.full(models, 1 / models), np.zeros(k)).fitted(evidence)
    if rows < 4 * MIN_CLASS_ROWS:
        return sound
    baseline, price = sound.losses(evidence), max(1, rows / ROWS_AT_FULL_COST)

    def merit(flips: Flips) -> float:
        cost = price * (REDRAW_COST * len(flips.redraw) + PAIR_COST * len(flips.pair_rates))
        return np.sum(baseline - flips.losses(evidence)) - cost - GATE_COST * len(flips.gate)

    options = [sound]
    uniform = replace(sound, redraw=np.array([0.2])).fitted(evidence)
    is_clear = k > 2 or _clear_shares(uniform, evidence).min() > MIN_CLEAR_SHARE
    if is_clear or uniform.redraw[0] / 2 >= MIN_RATE:
        options.append(uniform)

    for start in (sound, uniform) if merit(uniform) > 0 else (sound,):
        for pairs in _pairs_to_try(sound, evidence):
            flips = _with_pairs(start, pairs, evidence)
            credible = flips.pair_rates >= MIN_RATE
            if np.sum((baseline - flips.losses(evidence))[evidence.trusted]) < TRUSTED_GAIN:
                is_strong = merit(flips) > price * PAIR_COST and start is sound
                credible &= _show_a_floor(flips, evidence, is_strong)
            if credible.any() and not credible.all():
                flips = _with_pairs(start, pairs[:, credible], evidence)
            options += [flips] * bool(credible.any())
    best = max(options, key=merit)

    # Correcting a whole class for what happened in one region is ruinous, so a region that explains
    # the labels better overrules the pairs even when it is too doubtful to be used itself.
    regional = replace(uniform, redraw=np.array([0.5]), gate=_gate_guess(sound, evidence))
    regional = regional.fitted(evidence)
    lead, inside = merit(regional) - merit(best), regional.inside(evidence.place)
    if lead <= 0:
        return (
            _hedged(uniform, best, evidence)
            if k == 2 and best is not sound and uniform.redraw[0] / 2 >= MIN_RATE
            else best
        )
    is_plain = inside.mean() >= MIN_REGION or lead > 0.05 * inside.sum()
    if is_plain and lead > 2 * price * np.sqrt(len(regional.gate)):
        return regional
    return max((flips for flips in options if not len(flips.pair_rates)), key=merit)


def _hedged(uniform: Flips, best: Flips, evidence: Evidence) -> Flips:
    """Split the difference where two classes cannot tell uniform damage from one-sided.

    Where one class is rare, only the other's floor can be seen, and both kinds explain it.
    """
    shares = uniform.truth(evidence.scores, evidence.place).mean(axis=1)
    common, loss = int(shares.argmax()), uniform.losses(evidence).sum()
    one_sided = _with_pairs(
        replace(uniform, redraw=np.empty(0)), np.array([[common], [1 - common]]), evidence
    )
    rivals = (flips.losses(evidence).sum() for flips in (one_sided, best))
    if shares.min() > RARE_SHARE or any(abs(rival - loss) > PAIR_COST + 1 for rival in rivals):
        return best
    redraw = uniform.redraw / 2
    halfway = replace(one_sided, redraw=redraw, pair_rates=redraw / 2 / (1 - redraw))
    return halfway.fitted(evidence, fixed_rates=True)


def _show_a_floor(flips: Flips, evidence: Evidence, is_strong: bool) -> Mask:
    """Mark the pairs whose true class has clear-cut rows, among which the rate does not fade."""
    is_binary = len(flips.bias) == 2
    least_clear = MIN_CLEAR_SHARE * (0.8 if is_strong else 2 if len(flips.redraw) else 1)
    is_clear = _clear_shares(flips, evidence)[flips.pairs[0]] >= least_clear
    if is_binary:  # at the bound, nearly every doubtful row would change class
        return is_clear & (flips.pair_rates < MAX_PAIR_RATE - 0.005)
    confusions = np.zeros(flips.transitions.shape)
    np.add.at(confusions, (flips.logits(evidence.scores).argmax(axis=0), evidence.y), 1)
    are_alike = 5 * confusions.T[tuple(flips.pairs)] > confusions[tuple(flips.pairs)]
    fades = _anchored_rates(flips, evidence, caution=2) < 0.75 * flips.pair_rates
    return is_clear & ~(are_alike & fades)


def _gate_guess(sound: Flips, evidence: Evidence) -> Floats:
    """Point the gate to where the models are unsure."""
    place = evidence.place
    doubt = 1 - sound.truth(evidence.scores, place).max(axis=0)
    gram = place @ place.T + 0.02 * place.shape[1] * np.eye(len(place))
    direction = np.linalg.solve(gram, place @ (doubt - doubt.mean()))
    return (2 * direction / ((direction @ place).std() or 1)).clip(-10, 10)


def _with_pairs(start: Flips, pairs: Ints, evidence: Evidence) -> Flips:
    rates = np.full(pairs.shape[1], 0.15)
    return replace(start, blend=1.3 * start.blend, pairs=pairs, pair_rates=rates).fitted(evidence)


def _clear_shares(flips: Flips, evidence: Evidence) -> Floats:
    """Return the share of each class that is found in rows where it is at least 80% likely."""
    truth = flips.truth(evidence.scores, evidence.place)
    return np.sum(truth * (truth > 0.8), axis=1) / truth.sum(axis=1).clip(1e-9)


def _pairs_to_try(sound: Flips, evidence: Evidence) -> list[Ints]:
    """Find the labels that stand out among the surer half of each class's rows."""
    k = len(sound.bias)
    if k == 2:
        return [np.array([[0], [1]]), np.array([[1], [0]])]
    truth = sound.truth(evidence.scores, evidence.place)
    predicted, sureness = truth.argmax(axis=0), truth.max(axis=0)
    counts = np.zeros((k, k))
    for c in np.unique(predicted):
        members = np.flatnonzero(predicted == c)
        surer = members[sureness[members] >= np.median(sureness[members])]
        counts[c] = np.bincount(evidence.y[surer], minlength=k)
    sizes = counts.sum(axis=1, keepdims=True).clip(1)
    np.fill_diagonal(counts, 0)
    rates = counts / sizes
    usual = (rates.sum(axis=1, keepdims=True) - rates) / (k - 2)

    def excess_over(expected: Floats) -> Floats:
        return (counts - sizes * expected) / np.sqrt(sizes * expected + 1)

    # Classes that are merely alike get mixed up both ways, so only a heavy swap counts.
    excess = excess_over(usual)
    is_one_way = excess_over(np.maximum(usual, rates.T)) > 2.5
    is_swap = excess_over(np.maximum(usual, SWAP_RATE)) > 4
    stands_out = (is_one_way | is_swap) & (rates - usual > MIN_RATE / 2) & (sizes >= MIN_CLASS_ROWS)
    stands_out &= excess >= np.sort(excess, axis=1)[:, [-2]]
    stands_out &= np.cumsum(stands_out, axis=1) <= 2
    return [np.array(np.nonzero(stands_out))] if stands_out.any() else []


def anchor_pairs(flips: Flips, evidence: Evidence) -> Flips:
    """Raise the pairs' rates to what the clearest rows show.

    The likelihood underestimates them when the models have learned the damage well, since their
    scores then stop at the ceiling.
    """
    rates = _anchored_rates(flips, evidence).clip(flips.pair_rates, MAX_PAIR_RATE)
    return replace(flips, pair_rates=rates)


def _anchored_rates(flips: Flips, evidence: Evidence, caution: float = 1) -> Floats:
    """Read each pair's rate off as many of the clearest rows as give the best confidence bound."""
    logits, k = flips.logits(evidence.scores), len(flips.bias)
    rates = []
    for true, given in flips.pairs.T:
        lead = logits[true] - np.delete(logits, true, axis=0).max(axis=0)
        ranked = np.argsort(-lead)
        labels = evidence.y[ranked[~evidence.trusted[ranked] | evidence.trusted.all()]]
        rows = np.arange(1, len(labels) + 1)
        kept = np.cumsum(labels == true) / rows
        best = np.argmax(kept - caution / np.sqrt(rows))
        redraw = flips.redraw.sum()
        rates.append((np.mean(labels[: best + 1] == given) - redraw / k) / (1 - redraw))
    return np.array(rates)


def too_rare(y: Ints, n_classes: int) -> Mask:
    """Mark the classes with too few rows for their labels to be judged."""
    return np.bincount(y, minlength=n_classes) < MIN_CLASS_ROWS


def judge_labels(flips: Flips, evidence: Evidence) -> Judgement:
    k, y, rows = len(flips.bias), evidence.y, np.arange(len(evidence.y))
    truth = flips.truth(evidence.scores, evidence.place).astype(float)
    chances = flips.label_chances(evidence)
    # However the damage works, any label may also be a plain slip.
    slips = np.mean(truth[y, rows] < 0.01) if len(flips.redraw) == 0 else 0
    slip = np.clip(2 * slips, *BACKGROUND_RATE) * ~evidence.trusted
    posterior = truth * (chances + slip / (k - 1))
    posterior /= posterior.sum(axis=0).clip(1e-300)
    posterior[y, rows] = 0
    suspicion = posterior.sum(axis=0).clip(0, 1) * ~too_rare(y, k)[y]
    posterior[y, rows] = -1

    damage = _describe(flips, evidence)
    credit = _credit(flips, evidence) if damage else None
    clearest = np.argsort(-truth.max(axis=0))[: max(len(y) // 10, 4 * MIN_CLASS_ROWS)]
    floor = float(np.mean(truth.argmax(axis=0)[clearest] != y[clearest]))
    return Judgement(damage, suspicion, posterior.argmax(axis=0), credit, floor)


def _describe(flips: Flips, evidence: Evidence) -> list[Damage]:
    damage = [
        Damage("pair", float(rate), classes=(int(true), int(given)))
        for rate, true, given in zip(flips.pair_rates, *flips.pairs, strict=True)
    ]
    for redraw in flips.redraw:
        rate = float(redraw * (1 - 1 / len(flips.bias)))
        share = float(flips.inside(evidence.place).mean())
        damage.append(Damage("regional" if len(flips.gate) else "uniform", rate, share))
    return sorted(
        (item for item in damage if item.rate > BACKGROUND_RATE[1]), key=lambda item: -item.rate
    )


def _credit(flips: Flips, evidence: Evidence) -> Floats:
    """Return credits whose expectation is 1 for the true class and 0 for the others.

    This is the backward correction of Patrini et al. (2017), which does not depend on any model's
    prediction for the row.
    """
    k = len(flips.bias)
    given, redrawn = np.eye(k)[evidence.y], flips.redrawn(evidence.place)[:, None]
    credit = (given - redrawn / k) / (1 - redrawn) @ np.linalg.pinv(flips.transitions)
    return np.where(evidence.trusted[:, None], given, credit)
