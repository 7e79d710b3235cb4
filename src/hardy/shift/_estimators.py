"""Any estimator, adapted to where it will run."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    is_classifier,
)
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from hardy._calibration import calibrated
from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._estimator import as_container, read_target, remember, take
from hardy._features import Features
from hardy._trials import single_threaded_blas
from hardy._types import Array, Floats
from hardy.linear import checked_weights
from hardy.shift._auto import choose
from hardy.shift._inputs import deployed_tables, prepare
from hardy.shift._learners import predictions
from hardy.shift._maps import coral, standardise, transport
from hardy.shift._meda import meda
from hardy.shift._recipe import Recipe, Setting
from hardy.shift._self_training import goat, gradual, self_train
from hardy.shift._subspaces import align_means
from hardy.shift._weighting import by_confusion, by_likelihood, importance

METHODS: dict[str, Callable[[Setting], Recipe]] = {
    "auto": choose,
    "none": lambda setting: setting.sides.as_given(),
    "importance": importance,
    "standardise": standardise,
    "coral": coral,
    "mmd": partial(align_means, method="mmd"),
    "transport": transport,
    "sinkhorn": partial(transport, method="sinkhorn"),
}
FOR_CLASSES: dict[str, Callable[[Setting], Recipe]] = {
    "bbse": by_confusion,
    "em": by_likelihood,
    "jda": partial(align_means, method="jda"),
    "meda": meda,
    "self-training": self_train,
    "gradual": gradual,
    "goat": goat,
}


class _Adapted(MetaEstimatorMixin, BaseEstimator):
    def __init__(
        self, estimator: Any = None, method: str = "auto", *, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_deploy: Any = None) -> Self:
        """Train for the unlabelled rows `X_deploy`. Without them this is the plain fit.

        For ``"gradual"`` and ``"goat"``, `X_deploy` may be a list of tables, in order from the
        nearest to the one that the model is for.
        """
        methods = METHODS | (FOR_CLASSES if is_classifier(self) else {})
        check_choice("method", self.method, *methods)
        X, deployed = as_container(X), deployed_tables(X_deploy)
        if not deployed and self.method not in ("auto", "none"):
            raise InputError(f"method={self.method!r} adapts to X_deploy, so pass that to fit.")
        if y is not None and X.shape[0] < 2:
            raise InputError(f"Found {X.shape[0]} sample(s); at least 2 rows are needed.")
        target = read_target(self, y, X.shape[0], is_classes=is_classifier(self))
        weights = checked_weights(sample_weight, len(target.values))
        used = np.flatnonzero(weights)
        inputs = prepare(
            take(X, used), deployed, target[used], weights[used], self.estimator, self.random_state
        )
        setting = inputs.setting
        with single_threaded_blas():  # SciPy's threads and NumPy's would fight over the cores
            recipe = methods[self.method](setting) if deployed else setting.sides.as_given()

        is_plain = recipe.method == "none" or recipe.correction is not None
        self.estimator_ = setting.plain if is_plain else setting.learner.fit(recipe)
        self.method_, self.reason_, self.reader_ = recipe.method, recipe.reason, inputs.reader
        self.embedding_, self.correction_ = recipe.rows.embedding, recipe.correction
        self.weights_ = recipe.weights if recipe.method == "importance" else None
        remember(self, target, inputs.reader.columns, inputs.reader.is_named)
        return self

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        if self.estimator is None or self.embedding_ is not None:
            features = self.reader_.read(X, type(self).__name__)
            X = features if self.embedding_ is None else self.embedding_(features)
        if self.estimator is None:
            predicted = self.estimator_.predict(X if isinstance(X, Features) else Features(X))
        else:
            predicted = predictions(self.estimator_, X, getattr(self, "classes_", None))
        return predicted if self.correction_ is None else calibrated(predicted, self.correction_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        else:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


class AdaptedClassifier(ClassifierMixin, _Adapted):
    """A classifier trained for unlabelled rows from where it will run.

    Parameters
    ----------
    estimator
        Any classifier. It gets rows in the container that `X` came in, except under ``"mmd"`` and
        ``"jda"``, which give it arrays. By default it is the better of a linear model and boosted
        trees, and takes any table.
    method
        ``"auto"`` corrects class shares, weights rows or aligns wide tables only on evidence that
        it will help, and otherwise does nothing. The others apply without asking: ``"none"``,
        ``"importance"``, ``"bbse"``, ``"em"``, ``"standardise"``, ``"coral"``, ``"mmd"``,
        ``"jda"``, ``"meda"``, ``"transport"``, ``"sinkhorn"``, ``"self-training"``, ``"gradual"``
        and ``"goat"``.
    random_state
        Seeds the samples of large tables.

    Attributes
    ----------
    method_, reason_
        The method that was used, and why ``"auto"`` chose it.
    estimator_, classes_
    weights_
        The training rows' weights under ``"importance"``; otherwise None.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> y, y_deploy = rng.random(2000) < 0.5, rng.random(2000) < 0.9
    >>> X, X_deploy = (rng.normal(size=(2000, 2)) + labels[:, None] for labels in (y, y_deploy))
    >>> model = AdaptedClassifier().fit(X, y, X_deploy=X_deploy)
    >>> model.method_, model.score(X_deploy, y_deploy) > 0.88
    ('em', True)
    """

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class. An estimator that has none gives rough ones."""
        return self._predict(X)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class."""
        check_is_fitted(self)
        if self.estimator is not None and self.correction_ is None and self.embedding_ is None:
            return self.estimator_.predict(X)  # which may have a threshold of its own
        likeliest = self._predict(X).argmax(axis=1)
        return self.classes_[likeliest]


class AdaptedRegressor(RegressorMixin, _Adapted):
    """A regressor trained for unlabelled rows from where it will run.

    The methods are those of `AdaptedClassifier` that need no classes: ``"auto"``, ``"none"``,
    ``"importance"``, ``"standardise"``, ``"coral"``, ``"mmd"``, ``"transport"`` and ``"sinkhorn"``.
    """

    def predict(self, X: Any) -> Floats:
        """Return each row's expected target."""
        return self._predict(X)
