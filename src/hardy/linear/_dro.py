"""Linear models that minimise any risk."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import training_groups
from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats, Ints, Mask
from hardy.linear._base import LinearClassifier, LinearEstimator, checked_weights
from hardy.linear._descent import Descent, RowLoss
from hardy.linear._margins import Loss, as_targets, hinge, logistic
from hardy.linear._scaling import RegressionScaling, Scaling
from hardy.linear._transport import Transport
from hardy.risks import Batch, ChiSquare, Risk, Trimmed, checked_risk

NARROWEST = 1e-12


class _DRO(LinearEstimator):
    risk: Risk | None
    lipschitz: float | None

    def _read(
        self, X: Any, y: Any, sample_weight: Any, subgroups: Any, **rules: Any
    ) -> tuple[Any, Array, Floats, Ints | None]:
        """Return the rows that count, with their targets, masses and groups."""
        given, (X, y) = X, self._validated(X, y, **rules)
        weights = checked_weights(sample_weight, len(y))
        used: Mask = weights > 0
        groups = training_groups(subgroups, given, used)
        return X if used.all() else X[used], y[used], weights[used] / weights.sum(), groups

    def _descend(
        self, rows: Any, loss: RowLoss, penalty: Floats, batch: Batch, outputs: int
    ) -> Floats:
        risk = ChiSquare(penalty=1.0) if self.risk is None else checked_risk(self.risk)
        transport = None
        if self.lipschitz is not None:
            if not 0 <= self.lipschitz < np.inf or isinstance(risk, Trimmed):
                raise InputError("lipschitz must be a number from 0 up, and the risk not Trimmed.")
            transport = Transport(rows, self.lipschitz)
        start = np.zeros((rows.shape[1], outputs))
        with single_threaded_blas():  # or SciPy's threads and NumPy's fight over the cores
            return Descent(rows, loss, penalty, batch, start, transport).run(risk)


class DROClassifier(_DRO, LinearClassifier):
    """Logistic regression or a linear SVM that minimises `risk(losses) + l2 / 2 * |coef|^2`.

    The optimum is global for `CVaR`, `ChiSquare` and `GroupDRO`, and local for `Trimmed` and
    `LossVariance`, which are not convex.

    Parameters
    ----------
    risk
        One of `hardy.risks`. None is `ChiSquare(penalty=1)`, which leans on hard rows but, unlike a
        small `CVaR`, never prefers to give every row even chances.
    l2
        ``"auto"`` is one over the number of rows, and applies to dense columns after standardising,
        so that their units do not matter. A number applies to the columns as given.
    loss
        ``"logistic"`` is multinomial; ``"hinge"`` is each class against the rest.
    lipschitz
        Makes this marginal DRO, for up to 3,000 rows: the risk's weights, which average 1, may
        differ between two rows by this much for each unit of distance in standardised columns. It
        then guards against shifts in the inputs, and does not chase noise in the targets.
    fit_intercept
        Whether there is an intercept, which is never penalised.

    Attributes
    ----------
    coef_ : ndarray of shape (1, columns) for two classes, or (classes, columns)
    intercept_, classes_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from hardy.risks import CVaR
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> DROClassifier(CVaR(0.2)).fit(X, y).score(X, y) > 0.98
    True
    """

    def __init__(
        self,
        risk: Risk | None = None,
        l2: float | Literal["auto"] = "auto",
        *,
        loss: Loss = "logistic",
        lipschitz: float | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.risk = risk
        self.l2 = l2
        self.loss = loss
        self.lipschitz = lipschitz
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, subgroups: Any = None) -> Self:
        """Train. `subgroups`, for `GroupDRO`, is one or more columns, or their names in `X`."""
        check_choice("loss", self.loss, "logistic", "hinge")
        X, y, mass, groups = self._read(X, y, sample_weight, subgroups)
        codes = self._encode(y)
        targets, columns = as_targets(codes), Scaling.learn(X, self.fit_intercept).by_deviation(X)

        def loss(scores: Floats, width: float) -> tuple[Floats, Floats]:
            if self.loss == "logistic":
                return logistic(scores, targets)
            return hinge(scores, targets, max(width, NARROWEST))

        penalty = columns.penalty(self.l2, auto=1 / len(y))
        batch = Batch(np.zeros(len(y)), mass, groups, codes)
        coef = columns.restore(self._descend(columns(X), loss, penalty, batch, targets.shape[1]))
        self.coef_, self.intercept_ = coef[:-1].T, coef[-1]
        return self

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class, in the order of `classes_`."""
        return self._chances(X)


class DRORegressor(RegressorMixin, _DRO):
    """Linear regression that minimises `risk(losses) + l2 / 2 * |coef|^2`.

    `loss` is ``"squared"``, meaning half the squared error, or ``"absolute"``. A risk's `penalty`
    applies to errors in units of the target's spread, so it does not depend on the target's unit.
    ``l2="auto"`` is 0 for a dense table with over two rows for each column. The rest is as for
    `DROClassifier`.
    """

    def __init__(
        self,
        risk: Risk | None = None,
        l2: float | Literal["auto"] = "auto",
        *,
        loss: Literal["squared", "absolute"] = "squared",
        lipschitz: float | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.risk = risk
        self.l2 = l2
        self.loss = loss
        self.lipschitz = lipschitz
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, subgroups: Any = None) -> Self:
        """Train. `subgroups`, for `GroupDRO`, is one or more columns, or their names in `X`."""
        check_choice("loss", self.loss, "squared", "absolute")
        X, y, mass, groups = self._read(X, y, sample_weight, subgroups, y_numeric=True)
        units = RegressionScaling.learn(X, y.astype(float), self.fit_intercept).by_deviation(X)
        targets = units.target(y.astype(float))[:, None]

        def loss(scores: Floats, width: float) -> tuple[Floats, Floats]:
            errors = scores - targets
            if self.loss == "squared":
                return errors[:, 0] ** 2 / 2, errors
            slopes = np.clip(errors / max(width, NARROWEST), -1, 1)
            return (slopes * (errors - width / 2 * slopes))[:, 0], slopes

        is_narrow = not sparse.issparse(X) and len(y) > 2 * X.shape[1]
        penalty = units.columns.penalty(self.l2, auto=0 if is_narrow else 1 / len(y))
        if self.loss == "absolute" and self.l2 != "auto":
            penalty *= units.spread
        batch = Batch(np.zeros(len(y)), mass, groups)
        coef = units.restore(self._descend(units.columns(X), loss, penalty, batch, 1)[:, 0])
        self.coef_, self.intercept_ = coef[:-1], float(coef[-1])
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's prediction."""
        return self._scores(X)
