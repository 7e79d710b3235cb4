"""A contextual bandit."""

from bisect import bisect
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from hardy._errors import InputError
from hardy._random import as_generator
from hardy._types import Floats
from hardy._words import count
from hardy.online._columns import Columns, finite, number
from hardy.online._decision import Decision, Offer, labels_of, read_choice, read_choices, read_offer
from hardy.online._regressor import OnlineRegressor
from hardy.online._scorers import Delegated, Optimistic
from hardy.online._squarecb import squarecb

GREED, GREED_WITHOUT_OPTIMISM = 400.0, 5.0
PACE = 12
DRAWS = 1024
MAX_MODELS = 1000
REMEMBERED = 4  # half-lives


class Bandit(BaseEstimator):
    """Chooses actions by SquareCB, and learns from losses of which some are corrupted.

    Lower losses are better, so negate rewards. An invalid call raises `InputError` and changes
    nothing.

    Parameters
    ----------
    regressor
        Predicts losses. The default is `OnlineRegressor()`. Any with `learn_one` and `predict_one`,
        as river's, or with `partial_fit` and `predict` will do. It is copied.
    actions
        Those on offer unless `choose` says otherwise: their labels, or how many there are.
    greed
        SquareCB's `gamma` is `greed * sqrt(losses learned) / their spread`. Lower it to explore
        more, as for a log on which other policies will be evaluated. ``"auto"`` is 400, or 5
        without optimism.
    optimism
        The standard errors by which each predicted loss is lowered, which directs exploration to
        what is least known. It applies to an untrained `OnlineRegressor` with the default method.
    random_state
        Seeds the choices.

    Examples
    --------
    >>> import numpy as np
    >>> rng, bandit = np.random.default_rng(0), Bandit(actions=["email", "text"])
    >>> for age in rng.uniform(20, 80, 2000):
    ...     decision = bandit.choose({"age": age})
    ...     has_replied = rng.random() < (age / 100 if decision.action == "email" else 0.5)
    ...     bandit.learn(decision, -float(has_replied))
    >>> bandit.best({"age": 25}), bandit.best({"age": 75})
    ('text', 'email')
    """

    def __init__(
        self,
        regressor: Any = None,
        *,
        actions: int | Sequence[Hashable] | None = None,
        greed: float | Literal["auto"] = "auto",
        optimism: float = 0.9,
        random_state: Any = 0,
    ) -> None:
        for name, value in {"greed": 1 if greed == "auto" else greed, "optimism": optimism}.items():
            if not isinstance(value, Real) or not 0 <= value < inf:
                raise InputError(f"{name} must be a number from 0 up, not {value!r}.")
        self.regressor, self.actions = regressor, actions
        self.greed, self.optimism, self.random_state = greed, optimism, random_state
        template = OnlineRegressor() if regressor is None else regressor
        self.scorer_: Optimistic | Delegated = Delegated(template)
        self.horizon_ = inf
        if isinstance(template, OnlineRegressor):
            stream = template.new_stream(0, PACE, only_ranks=True)
            self.horizon_ = REMEMBERED * stream.half_life
            if template.method == "refit" and not template.columns_.width:
                self.scorer_ = Optimistic(stream)
        is_optimistic = optimism and isinstance(self.scorer_, Optimistic)
        auto = GREED if is_optimistic else GREED_WITHOUT_OPTIMISM
        self.greed_, self.labels_ = auto if greed == "auto" else greed, labels_of(actions)
        self.columns_, self.is_shared_ = Columns(), False
        self.models_: dict[Hashable, int] = {}
        self.seed_, self.chosen_, self.learned_ = (
            int(as_generator(random_state).integers(2**31)),
            0,
            0,
        )
        self.draws_: list[float] = []

    def choose(self, contexts: Any, actions: int | Sequence[Hashable] | None = None) -> Decision:
        """Choose an action.

        `contexts` is a row for each action, as a matrix or a list of dicts: one model then serves
        all. Or it is one array or dict, and each of the `actions` gets a model of its own.
        """
        offer = self._read(contexts, actions, grows=True)
        losses = self.scorer_.scores(offer.rows, self._adopt(offer), self.optimism)
        gamma = self.greed_ * min(self.learned_, self.horizon_) ** 0.5 / self.scorer_.spread
        chances = squarecb(losses, gamma)
        if not self.draws_:
            self.draws_ = np.random.default_rng([self.seed_, self.chosen_]).random(DRAWS).tolist()
        self.chosen_ += 1
        taken = bisect(list(accumulate(chances)), self.draws_.pop(), hi=len(chances) - 1)
        action = taken if offer.labels is None else offer.labels[taken]
        return Decision(action, chances[taken], offer.contexts, offer.labels, chances)

    def learn(self, decision: Decision, loss: float) -> None:
        """Learn what a decision cost. Losses may come at any later time, in any order, or never."""
        offer, loss = read_choice(decision, self.columns_), number(loss, "The loss")
        self._check(offer)
        self._learn(offer, loss)

    def learn_many(self, decisions: Iterable[Decision], losses: Iterable[float]) -> None:
        """Learn from a batch, in order. If any of it is invalid, none is learned."""
        offers, losses = read_choices(decisions, self.columns_), finite(list(losses), "The losses")
        if losses.shape != (len(offers),):
            raise InputError(f"Give one loss for each of the {count(len(offers), 'decision')}.")
        if offers:
            labels = dict.fromkeys(label for offer in offers for label in offer.labels or ())
            self._check(offers[-1]._replace(labels=tuple(labels)))
        for offer, loss in zip(offers, losses.tolist(), strict=True):
            self._learn(offer, loss)

    def predict(self, contexts: Any, actions: int | Sequence[Hashable] | None = None) -> Floats:
        """Return each action's expected loss, or NaN if it was never offered."""
        offer = self._read(contexts, actions, grows=False)
        labels = offer.labels or range(len(offer.rows))
        losses = np.full(len(labels), np.nan)
        if not offer.is_shared and self.columns_.width:
            losses[:] = self.scorer_.scores(offer.rows, None, 0)
        elif known := [place for place, label in enumerate(labels) if label in self.models_]:
            losses[known] = self.scorer_.scores(
                offer.rows, [self.models_[labels[i]] for i in known], 0
            )
        return losses

    def best(self, contexts: Any, actions: int | Sequence[Hashable] | None = None) -> Any:
        """Return the action with the least expected loss: the policy learned, without exploring."""
        taken = int(np.nan_to_num(self.predict(contexts, actions), nan=inf).argmin())
        labels = self.labels_ if actions is None else labels_of(actions)
        return taken if labels is None else labels[taken]

    def _read(self, contexts: Any, actions: Any, grows: bool) -> Offer:
        labels = self.labels_ if actions is None else labels_of(actions)
        offer = read_offer(contexts, labels, self.columns_, grows)
        self._check(offer)
        return offer

    def _check(self, offer: Offer) -> None:
        if offer.is_shared != self.is_shared_ and self.columns_.width:
            had = "one context for all actions" if self.is_shared_ else "a row for each action"
            raise InputError(f"This bandit has had {had}, and must go on in that form.")
        labels = offer.labels if offer.is_shared else None
        if (
            labels
            and len(self.models_) + sum(label not in self.models_ for label in labels) > MAX_MODELS
        ):
            raise InputError(
                f"A shared context takes up to {MAX_MODELS:,} actions; for more, describe each "
                "action by a row of features."
            )

    def _adopt(self, offer: Offer) -> list[int] | None:
        """Make room for new columns and actions, and return the offered actions' models."""
        known, models = len(self.models_), None
        if offer.is_shared and offer.labels:
            models = [self.models_.setdefault(label, len(self.models_)) for label in offer.labels]
        if len(self.models_) > known or offer.columns is not self.columns_:
            self.columns_, self.is_shared_ = offer.columns, offer.is_shared
            self.scorer_.prepare(len(self.models_) or 1, offer.columns)
        return models

    def _learn(self, offer: Offer, loss: float) -> None:
        models = self._adopt(offer)
        self.scorer_.learn(models[0] if models else 0, offer.rows, loss)
        self.learned_ += 1
