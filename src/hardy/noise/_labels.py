"""Choosing among kinds of label damage.

Wrong labels show as a floor: even the rows that most plainly belong to a class carry another label
at a steady rate. A hard problem has no floor; its error keeps falling as the score rises. Damage
is accepted only if the floor raises the held-out likelihood by more than chance would, and if
enough of the class is clear-cut for a floor to be told from a slope.
"""

from dataclasses import replace

import numpy as np

from hardy._types import Floats
from hardy.noise._flips import Evidence, Flips
from hardy.noise._pairs import (
    MIN_CLASS_ROWS,
    MIN_CLEAR_SHARE,
    MIN_RATE,
    clear_shares,
    pairs_to_try,
    show_a_floor,
    with_pairs,
)

# Gains in log-likelihood that each parameter must earn.
REDRAW_COST, PAIR_COST, GATE_COST = 2.5, 3.3, 0.7
TRUSTED_GAIN = 1.0  # on verified rows, which stands in for a visible floor
ROWS_AT_FULL_COST = 10_000  # beyond this, any small misfit is significant, so the costs grow
WIDE_REGION = 0.4
RARE_SHARE = 0.2
MIN_REGION = 0.3  # of the rows; a smaller region needs much stronger evidence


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
    is_clear = k > 2 or clear_shares(uniform, evidence).min() > MIN_CLEAR_SHARE
    if is_clear or uniform.redraw[0] / 2 >= MIN_RATE:
        options.append(uniform)

    for start in (sound, uniform) if merit(uniform) > 0 else (sound,):
        for pairs in pairs_to_try(sound, evidence):
            flips = with_pairs(start, pairs, evidence)
            credible = flips.pair_rates >= MIN_RATE
            if np.sum((baseline - flips.losses(evidence))[evidence.trusted]) < TRUSTED_GAIN:
                is_strong = merit(flips) > price * PAIR_COST and start is sound
                credible &= show_a_floor(flips, evidence, is_strong)
            if credible.any() and not credible.all():
                flips = with_pairs(start, pairs[:, credible], evidence)
            options += [flips] * bool(credible.any())
    best = max(options, key=merit)

    guess = _gate_guess(sound, evidence)
    starts = (replace(uniform, redraw=np.array([0.5]), gate=sharp * guess) for sharp in (2, 6))
    regional = max((start.fitted(evidence) for start in starts), key=merit)
    lead, inside = merit(regional) - merit(best), regional.inside(evidence.place)
    is_plain = inside.mean() >= MIN_REGION or lead > 0.05 * inside.sum()
    if is_plain and lead > 2 * price * np.sqrt(len(regional.gate)):
        return regional
    # Correcting a whole class for what happened in one region is ruinous, so a region overrules the
    # pairs even when it is too doubtful to be used itself; more readily if it outgrows their class.
    reach = np.isin(evidence.y, best.pairs[0]).mean()
    if lead + (inside.mean() >= WIDE_REGION > reach) * GATE_COST / 3 * len(regional.gate) > 0:
        best = max((flips for flips in options if not len(flips.pair_rates)), key=merit)
    is_substantial = best is not sound and uniform.redraw[0] / 2 >= MIN_RATE
    return _hedged(uniform, best, evidence) if k == 2 and is_substantial else best


def _hedged(uniform: Flips, best: Flips, evidence: Evidence) -> Flips:
    """Split the difference where two classes cannot tell uniform damage from one-sided.

    Where one class is rare, only the other's floor can be seen, and both kinds explain it.
    """
    shares = uniform.truth(evidence.scores, evidence.place).mean(axis=1)
    common, loss = int(shares.argmax()), uniform.losses(evidence).sum()
    one_sided = with_pairs(
        replace(uniform, redraw=np.empty(0)), np.array([[common], [1 - common]]), evidence
    )
    rivals = (flips.losses(evidence).sum() for flips in (one_sided, best))
    if shares.min() > RARE_SHARE or any(abs(rival - loss) > PAIR_COST + 1 for rival in rivals):
        return best
    redraw = uniform.redraw / 2
    halfway = replace(one_sided, redraw=redraw, pair_rates=redraw / 2 / (1 - redraw))
    return halfway.fitted(evidence, fixed_rates=True)


def _gate_guess(sound: Flips, evidence: Evidence) -> Floats:
    """Point the gate to where the models are unsure."""
    place = evidence.place
    doubt = 1 - sound.truth(evidence.scores, place).max(axis=0)
    gram = place @ place.T + 0.02 * place.shape[1] * np.eye(len(place))
    direction = np.linalg.solve(gram, place @ (doubt - doubt.mean()))
    return (direction / ((direction @ place).std() or 1)).clip(-5, 5)
