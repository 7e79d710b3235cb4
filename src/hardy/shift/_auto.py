"""Choosing how to adapt, without deployment labels. Doing nothing is the default.

Maps such as standardising are never chosen. Without labels, a column that is measured differently
cannot be told from one whose values truly moved, and undoing the latter is ruinous.
"""

from dataclasses import replace

import numpy as np

from hardy._trials import assemble, each_fold
from hardy.shift._columns import effective_rows
from hardy.shift._evidence import mistakes
from hardy.shift._learners import deal
from hardy.shift._meda import embed, meda
from hardy.shift._recipe import Recipe, Setting
from hardy.shift._self_training import self_train
from hardy.shift._subspaces import WIDE, ridge_labels
from hardy.shift._weighting import importance

MIN_ROWS = 30
MIN_SKILL = 0.3  # the share of the commonest class's mistakes that the model avoids
MIN_KEPT_SKILL = 0.75
MAX_OUTSIDE, MIN_EFFECTIVE_SHARE = 0.25, 0.1  # for weighting to be tried
CAUTION = 2.0  # standard errors


def choose(setting: Setting, *, may_retrain: bool = True) -> Recipe:
    """Without `may_retrain`, only the class shares can be corrected."""
    sides = setting.sides
    if min(len(sides.source), len(sides.deploy)) < MIN_ROWS:
        return sides.as_given(reason=f"a table has under {MIN_ROWS} rows")
    evidence, k = setting.evidence, sides.source.n_classes
    if k and (shares := evidence.classes.moved) is not None:
        how = "alone" if evidence.classes.pure is not None else "among other things"
        reason = f"the class shares moved, {how}"
        return sides.as_given("em", correction=evidence.classes.correction(shares), reason=reason)
    is_wide = sides.deploy.terms is not None or sides.deploy.values.shape[1] >= WIDE
    if not evidence.differs:
        return sides.as_given(reason="the tables look alike")
    if not may_retrain:
        return sides.as_given(reason="class shares did not surely move, and nothing else was tried")
    if k and is_wide:
        if not evidence.classes.are_steady:
            return sides.as_given(reason="class shares may differ, and aligning would then do harm")
        return _aligned(setting)
    if recipe := _weighted(setting):
        return recipe
    return sides.as_given(reason="no method showed a gain that could be checked without labels")


def _aligned(setting: Setting) -> Recipe:
    """Guess labels by MEDA if a few principal axes hold the classes, or else by the model."""
    evidence, rows = setting.evidence, embed(setting)
    y, k, some = evidence.source.y, evidence.source.n_classes, rows[setting.probes[0]]
    held = each_fold(folds := deal(evidence.source))
    on_axes = assemble(folds, [ridge_labels(some[~f], y[~f], k, some[f]) for f in held])
    axes_skill, skill = (
        np.mean(labels == y) - evidence.classes.training.max()
        for labels in (on_axes, np.asarray(evidence.held_out).argmax(axis=1))
    )
    if skill < MIN_SKILL * (1 - evidence.classes.training.max()):
        return setting.sides.as_given(reason="the model is too weak to learn from its own guesses")
    is_held = axes_skill >= MIN_KEPT_SKILL * skill and evidence.deploy.terms is None
    recipe = meda(setting, rows) if is_held else self_train(setting)
    return replace(recipe, reason="the tables are wide and differ, but their class shares do not")


def _weighted(setting: Setting) -> Recipe | None:
    """Use importance weights if cross-validation, under those weights, surely favours them."""
    evidence, (here, _) = setting.evidence, setting.probes
    source, discriminator = evidence.source, evidence.discriminator
    weights = source.weights * discriminator.weights()
    is_covered = discriminator.outside <= MAX_OUTSIDE
    is_covered &= effective_rows(weights) >= MIN_EFFECTIVE_SHARE * len(weights)
    if not is_covered or not setting.learner.takes_weights:
        return None
    plain, weighted = (
        mistakes(np.asarray(predicted), source.y)
        for predicted in (evidence.held_out, setting.learner.held_out(here, weights))
    )
    gain = np.average(plain - weighted, weights=weights)
    if gain <= CAUTION * np.linalg.norm(weights * (plain - weighted - gain)) / weights.sum():
        return None
    reason = "it did better on held-out rows that resemble the deployment ones"
    if len(here) < len(setting.sides.source):
        return replace(importance(setting), reason=reason)
    return setting.sides.as_given("importance", weights=weights, reason=reason)
