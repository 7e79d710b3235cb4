"""What a policy would have cost, from the log of another."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hardy._errors import InputError
from hardy._types import Floats
from hardy._words import quote
from hardy.online._bandit import Bandit
from hardy.online._columns import finite
from hardy.online._decision import Decision, labels_of
from hardy.online._scorers import Optimistic


@dataclass(frozen=True)
class PolicyValue:
    """An estimate of a policy's mean loss.

    Attributes
    ----------
    loss, error
        The doubly robust estimate, without the losses that look corrupted, and its standard error.
    as_logged
        The self-normalised importance-weighted mean of all losses, corrupted or not.
    effective_rounds
        How many rounds of the policy itself the log is worth. Under about 100, trust neither.
    distrusted
        The share of the log that was left out.
    """

    loss: float
    error: float
    as_logged: float
    effective_rounds: float
    distrusted: float


def evaluate_policy(
    policy: Callable[[Any, Any], Any], decisions: Iterable[Decision], losses: Iterable[float]
) -> PolicyValue:
    """Estimate a policy's mean loss from logged decisions, some of whose losses are corrupted.

    `policy(contexts, actions)` returns an action, or a dict of their probabilities; `Bandit.best`
    is one. It must not have learned from this log. Alternate rounds train two models of the loss,
    and each judges the other's rounds.

    Examples
    --------
    >>> import numpy as np
    >>> rng, logger = np.random.default_rng(0), Bandit(greed=0)
    >>> log = [logger.choose(rng.random((2, 1))) for _ in range(2000)]
    >>> losses = [decision.contexts[decision.action, 0] + rng.normal(0, 0.1) for decision in log]
    >>> round(evaluate_policy(lambda contexts, _: contexts.argmin(), log, losses).loss, 1)
    0.3
    """
    log, y = list(decisions), finite(list(losses), "The losses")
    if y.shape != (len(log),) or len(log) < 2:
        raise InputError("Give two or more decisions, and one loss for each.")
    judges = Bandit(), Bandit()
    for half, judge in enumerate(judges):
        judge.learn_many(log[1 - half :: 2], y[1 - half :: 2])
    logged = finite([decision.probability for decision in log], "The probabilities")
    if logged.min() <= 0 or logged.max() > 1:
        raise InputError("Each decision's probability must be above 0 and at most 1.")
    rounds = [_replay(policy, d, y[i], judges[i % 2]) for i, d in enumerate(log)]
    chance, expected, residual, is_trusted = np.array(rounds).T
    weights = chance / logged
    if not (trusted := weights * is_trusted).any():
        raise InputError("The log has no trusted round in which the policy's action was taken.")
    correction = trusted @ residual / trusted.sum()
    influence = expected + trusted * (residual - correction) / trusted.mean()
    return PolicyValue(
        float(expected.mean() + correction),
        float(influence.std(ddof=1) / len(y) ** 0.5),
        float(weights @ y / weights.sum()),
        float(trusted.sum() ** 2 / (trusted @ trusted)),
        float(1 - is_trusted.mean()),
    )


def _replay(
    policy: Callable[[Any, Any], Any], decision: Decision, loss: float, judge: Bandit
) -> tuple[float, float, float, bool]:
    """Return the policy's chance of that action and expected loss; the residual; the verdict."""
    assert isinstance(judge.scorer_, Optimistic)
    stream = judge.scorer_.stream
    assert stream.survey is not None
    predicted = judge.predict(decision.contexts, decision.actions)
    predicted = np.nan_to_num(predicted, nan=stream.survey.feedback.centre).clip(*stream.bounds())
    offered = list(labels_of(decision.actions) or range(len(predicted)))
    if decision.action not in offered:
        raise InputError(f"The logged action {quote(decision.action)} is not among its actions.")
    chances, taken = (
        _chances(policy(decision.contexts, decision.actions), offered),
        offered.index(decision.action),
    )
    residual = loss - predicted[taken]
    is_trusted = stream.trusts(judge.models_.get(decision.action, 0), loss, residual)
    return chances[taken], float(chances @ predicted), residual * is_trusted, is_trusted


def _chances(answer: Any, offered: list[Any]) -> Floats:
    by_action = answer if isinstance(answer, Mapping) else {answer: 1}
    chances = np.array([by_action.get(action, 0) for action in offered], dtype=float)
    if chances.min() < 0 or not np.isclose(chances.sum(), 1):
        raise InputError(
            f"The policy must return an action or their probabilities, not {quote(answer)}."
        )
    return chances
