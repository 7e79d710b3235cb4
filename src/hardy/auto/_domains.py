"""Leaving one domain out at a time."""

import numpy as np

from hardy import diagnose
from hardy._errors import InputError
from hardy._features import Examples
from hardy._groups import MIN_GROUP_ROWS, Grouping, pool_tiny
from hardy._progress import announce
from hardy._trials import Predictor
from hardy._types import Array, Floats, Ints
from hardy._words import quote
from hardy.auto._lesson import Lesson
from hardy.risks import VREx
from hardy.subgroups import Outcomes
from hardy.trees import LARGE_ROWS, BoostedTrees, fit_under_risk

MAX_DOMAINS = 8


def domains_to_leave_out(column: str, domains: Grouping) -> Ints:
    sizes = np.bincount(domains.codes)
    largest = np.argsort(-sizes, kind="stable")[:MAX_DOMAINS]
    largest = largest[np.minimum(sizes, sizes.sum() - sizes)[largest] >= MIN_GROUP_ROWS]
    if not len(largest):
        raise InputError(
            f"{quote(column)} has no domain of {MIN_GROUP_ROWS} rows with as many outside it; "
            "choose another --domain."
        )
    return largest


def leave_domains_out(
    column: str,
    domains: Grouping,
    lesson: Lesson,
    examples: Examples,
    opinions: Array,
    predicted: Floats,
) -> diagnose.DomainTable:
    """Refit the blend, plain trees and V-REx trees without each of the largest domains."""
    is_drawn = np.random.default_rng(0).permutation(len(examples)) < LARGE_ROWS
    results = {}
    for domain in domains_to_leave_out(column, domains):
        announce(f"Leaving out the domain {quote(domains.names[domain])}")
        inside = domains.codes == domain
        rows = is_drawn & ~inside
        train, test, others = examples[rows], examples[inside], pool_tiny(domains.among(rows))
        plain = lesson.plain.refit(train)
        assert isinstance(plain, BoostedTrees)
        models: dict[str, Predictor] = {"hardy": lesson.fit(train, opinions[rows]), "plain": plain}
        if len(others.names) > 1:
            rounds = plain.booster.current_iteration()
            models["V-REx"] = fit_under_risk(VREx(), train, others.codes, rounds)
        predictions = {"seen": predicted[inside]} | {
            n: m.predict(test.features) for n, m in models.items()
        }
        results[domains.names[domain]] = {
            n: Outcomes.of(test.y, p, test.weights) for n, p in predictions.items()
        }
    return diagnose.score_domains(column, results)
