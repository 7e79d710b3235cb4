"""Boosted trees under any risk, as scikit-learn estimators."""

from typing import Any, Literal, Self

from hardy._choices import check_count
from hardy._errors import InputError
from hardy._estimator import TableClassifier, TableEstimator, TableRegressor, held_out_fifth
from hardy._features import Features
from hardy._types import Floats
from hardy.risks import Risk, checked_risk
from hardy.trees._boosting import fit_plain, fit_trees, threads
from hardy.trees._weighted import fit_under_risk, rounds_under_risk

ROWS_A_THREAD = 1000  # one model has the cores to itself, unlike folds that run side by side


class _Boosted(TableEstimator):
    def __init__(
        self,
        risk: Risk | None = None,
        *,
        n_estimators: int | Literal["auto"] = "auto",
        learning_rate: float = 0.1,
        max_leaves: int = 31,
        random_state: Any = 0,
    ) -> None:
        self.risk = risk
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaves = max_leaves
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        subgroups: Any = None,
        domains: Any = None,
    ) -> Self:
        """Train on any table. `subgroups` or `domains` is for `GroupDRO` and `VREx`."""
        if subgroups is not None and domains is not None:
            raise InputError("A risk takes one grouping; give subgroups or domains, not both.")
        if not self.learning_rate > 0 or not 2 <= self.max_leaves <= 100_000:
            raise InputError("learning_rate must be above 0, and max_leaves from 2 to 100,000.")
        if self.n_estimators != "auto":
            check_count("n_estimators", self.n_estimators)
        risk = checked_risk(self.risk)
        examples, groups = self._examples(
            X, y, sample_weight, domains if subgroups is None else subgroups
        )
        params = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaves,
            "num_threads": threads(len(examples) // ROWS_A_THREAD),
        }
        rounds = self.n_estimators
        if rounds == "auto":
            held_out = held_out_fifth(examples, self.random_state)
            if self.risk is None:
                self.trees_ = fit_plain(examples, held_out, **params)
                return self
            rounds = rounds_under_risk(risk, examples, groups, held_out, **params)
        self.trees_ = (
            fit_trees(examples, rounds, **params)
            if self.risk is None
            else fit_under_risk(risk, examples, groups, rounds, **params)
        )
        return self

    def _predict(self, features: Features) -> Floats:
        return self.trees_.predict(features)


class BoostedClassifier(_Boosted, TableClassifier):
    """LightGBM on log-loss, with the rows reweighted by a risk as the trees grow.

    Parameters
    ----------
    risk
        One of `hardy.risks`. None is the plain average, through LightGBM's own objective.
    n_estimators
        The number of rounds. ``"auto"`` chooses it by the same risk on a fifth of the rows.
    learning_rate, max_leaves
        The step size, and the most leaves in a tree.
    random_state
        Seeds the choice of that fifth.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from hardy.risks import CVaR, Trimmed
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> BoostedClassifier(Trimmed(CVaR(0.8), 0.02)).fit(X, y).score(X, y) > 0.9
    True
    """


class BoostedRegressor(_Boosted, TableRegressor):
    """LightGBM on squared error, with the rows reweighted by a risk as the trees grow.

    The parameters are those of `BoostedClassifier`. The risk sees errors in units of the target's
    mean absolute deviation, so its parameters do not depend on the target's unit.
    """
