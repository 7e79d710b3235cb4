"""Any classifier, post-processed to treat groups alike."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from hardy._calibration import SMALLEST_PROBABILITY, calibrate, calibrated
from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import GroupEncoder, read_labels
from hardy._random import as_generator
from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats, Ints
from hardy.linear import checked_weights
from hardy.subgroups._parity import decide, fair_prices
from hardy.trees import BoostedClassifier

FOLDS = 4
MAX_CELLS = 200  # groups times classes


class PostProcessedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """The most accurate decisions that treat the subgroups alike, for any number of classes.

    The estimator's held-out probabilities are calibrated within each group, and each group's
    decisions are then shifted by the optimal amounts (Xian and Zhao, 2024). The constraint holds on
    new rows up to sampling error and, for equalised odds, the error of that calibration.

    Parameters
    ----------
    estimator
        Any classifier with `predict_proba`; by default `BoostedClassifier`. Wrap one that is
        already trained in scikit-learn's `FrozenEstimator`, and fit on rows that it has not seen.
    constraint
        ``"demographic-parity"`` predicts each class equally often in every group.
        ``"equalised-odds"`` does so among the rows of each true class.
    tolerance
        The gap in those rates that is allowed.
    blind
        Whether to decide without being told a row's group. The estimator is then trained to
        predict the group together with the class.
    random_state
        Seeds the folds.

    Attributes
    ----------
    estimator_, classes_
    groups_
        The names of the groups that are treated alike: those of at least 30 rows.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> group = rng.random(4000) < 0.3
    >>> X = (rng.normal(size=4000) + group)[:, None]
    >>> model = PostProcessedClassifier().fit(X, X[:, 0] > rng.normal(size=4000), subgroups=group)
    >>> picked = model.predict(X, subgroups=group, random_state=0)
    >>> print(abs(picked[group].mean() - picked[~group].mean()) < 0.05)
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: Literal["demographic-parity", "equalised-odds"] = "demographic-parity",
        tolerance: float = 0.001,
        blind: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.tolerance = tolerance
        self.blind = blind
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, subgroups: Any = None) -> Self:
        """Train. `subgroups` is one or more columns, or their names in `X`; they are crossed."""
        check_choice("constraint", self.constraint, "demographic-parity", "equalised-odds")
        if not 0 <= self.tolerance <= 1:
            raise InputError(f"tolerance must be from 0 to 1, not {self.tolerance!r}.")
        estimator = self._base()
        if not hasattr(estimator, "predict_proba"):
            raise InputError(f"{estimator!r} has no predict_proba, which post-processing needs.")
        self.classes_, codes = read_labels(self, y)
        weights, k = checked_weights(sample_weight, len(codes)), len(self.classes_)
        self.encoder_, groups = GroupEncoder.learn(subgroups, X, len(codes))
        self.groups_ = self.encoder_.names
        if len(self.groups_) * k > MAX_CELLS:
            raise InputError(
                f"{len(self.groups_)} groups of {k} classes make over {MAX_CELLS} combinations; "
                "name fewer subgroups."
            )

        labels = groups * k + codes if self.blind else codes
        given = labels if self.blind else self.classes_[codes]
        params = {} if sample_weight is None else {"sample_weight": weights}
        self.estimator_ = clone(estimator).fit(X, given, **params)
        if not np.array_equal(self.estimator_.classes_, np.unique(given)):
            raise InputError(
                "The estimator's classes are not those of y; train it on the same ones."
            )
        self.prices_: Floats | None = None
        if len(self.groups_) > 1:
            seed = int(as_generator(self.random_state).integers(2**31))
            folds = KFold(FOLDS, shuffle=True, random_state=seed)
            held_out = cross_val_predict(
                estimator, X, given, cv=folds, method="predict_proba", params=params
            )
            with single_threaded_blas():
                self._equalise(held_out, np.unique(labels, return_inverse=True)[1], groups, weights)
        return self

    def _equalise(self, held_out: Floats, labels: Ints, groups: Ints, weights: Floats) -> None:
        strata = groups * (not self.blind)
        self.calibration_ = np.array(
            [
                calibrate(held_out[strata == g], labels[strata == g], weights[strata == g])
                for g in range(1 if self.blind else len(self.groups_) + 1)
            ]
        )
        chances, events = self._beliefs(held_out, groups)
        self.prices_ = fair_prices(chances, events, weights / weights.sum(), self.tolerance)

    def _beliefs(self, predicted: Floats, groups: Ints | None) -> tuple[Floats, Floats]:
        """Return each row's chance of each class, and of each event that is constrained."""
        chances = calibrated(predicted, self.calibration_[0 if self.blind else groups])
        joint = np.zeros((len(chances), len(self.groups_) + 1, len(self.classes_)))
        if self.blind:
            joint += SMALLEST_PROBABILITY**2  # for a combination that training never saw
            joint.reshape(len(joint), -1)[:, self.estimator_.classes_] = chances
        else:
            joint[np.arange(len(joint)), groups] = chances
        events = joint[:, :-1].transpose(0, 2, 1)  # the last group is for the unconstrained
        is_parity = self.constraint == "demographic-parity"
        return joint.sum(axis=1), events.sum(axis=1, keepdims=True) if is_parity else events

    def predict_proba(self, X: Any, *, subgroups: Any = None) -> Floats:
        """Return each row's chance of being *given* each class, which is 0 or 1 for most rows.

        `subgroups` is needed only if `fit` was given values and not names, and `blind` is off.
        """
        check_is_fitted(self)
        predicted = self.estimator_.predict_proba(X)
        if self.prices_ is None:
            given = self.estimator_.classes_[predicted.argmax(axis=1)]
            k = len(self.classes_)
            return np.eye(k)[given % k if self.blind else predicted.argmax(axis=1)]
        groups = None if self.blind else self.encoder_.encode(subgroups, X, len(predicted))
        chances, events = self._beliefs(predicted, groups)
        return decide(chances, events.reshape(len(events), -1), self.prices_)

    def predict(self, X: Any, *, subgroups: Any = None, random_state: Any = None) -> Array:
        """Draw each row's class from `predict_proba`. The draws are fresh unless seeded."""
        totals = self.predict_proba(X, subgroups=subgroups).cumsum(axis=1)[:, :-1]
        draws = as_generator(random_state).random((len(totals), 1))
        return self.classes_[(totals <= draws).sum(axis=1)]

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def _base(self) -> Any:
        return BoostedClassifier() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._base()).input_tags
        return tags
