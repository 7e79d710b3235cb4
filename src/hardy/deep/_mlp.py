"""A multilayer perceptron under any risk, as scikit-learn estimators."""

from collections.abc import Sequence
from math import ceil
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hardy._choices import check_count
from hardy._estimator import TableClassifier, TableEstimator, TableRegressor, held_out_fifth
from hardy._features import Examples, Features
from hardy._random import as_generator
from hardy._types import Floats, Ints
from hardy.deep._descent import check_rates, one_thread, train_epochs
from hardy.deep._loss import RiskLoss
from hardy.deep._network import Network, Perceptron, initial_layers
from hardy.linear import Design
from hardy.risks import Risk

MAX_EPOCHS = 300
PATIENCE_STEPS, PATIENCE_EPOCHS = 150, 4  # training waits for whichever is longer
ROWS_A_CLASS = 16  # in a batch, for `Trimmed` to work within each class


class _MLP(TableEstimator):
    def __init__(
        self,
        risk: Risk | None = None,
        *,
        hidden: Sequence[int] = (64, 64),
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        batch_size: int = 256,
        epochs: int | Literal["auto"] = "auto",
        random_state: Any = 0,
    ) -> None:
        self.risk = risk
        self.hidden = hidden
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, subgroups: Any = None) -> Self:
        """Train on any table. `subgroups`, one or more columns, is for `GroupDRO`."""
        hidden = np.atleast_1d(self.hidden).tolist()
        for width in hidden:
            check_count("Each of hidden", width)
        check_count("batch_size", self.batch_size)
        check_count("epochs", MAX_EPOCHS if self.epochs == "auto" else self.epochs)
        check_rates(self.learning_rate, self.weight_decay)
        examples, groups = self._examples(X, y, sample_weight, subgroups)
        design = Design.learn(examples.features)
        with one_thread():
            model = self._train(examples, groups, design, hidden)
        layers = [layer.detach().numpy() for layer in model.layers]
        self.network_ = Network(design, layers, examples.n_classes, *examples.target_units())
        return self

    def _train(
        self, examples: Examples, groups: Ints | None, design: Design, hidden: list[int]
    ) -> Perceptron:
        rng, k, criterion = as_generator(self.random_state), examples.n_classes, RiskLoss(self.risk)
        dense, terms = design(examples.features), examples.features.terms
        centre, scale = examples.target_units()
        targets = examples.y if k else ((examples.y - centre) / scale).astype(np.float32)
        classes = examples.y * (k * ROWS_A_CLASS <= self.batch_size)
        widths = [dense.shape[1], *hidden, k or 1]
        model = Perceptron(initial_layers(widths, 0 if terms is None else terms.shape[1], rng))
        model.add_module("criterion", criterion)  # so that it leaves training mode with the model

        def objective(rows: Ints) -> Tensor:
            scores = model(dense[rows], None if terms is None else terms[rows])
            wanted = torch.from_numpy(targets[rows])
            if k:
                losses = functional.cross_entropy(scores, wanted, reduction="none")
            else:
                losses = (scores[:, 0] - wanted) ** 2 / 2
            within = None if groups is None else groups[rows]
            return criterion.reduce(
                losses, within, examples.weights[rows], classes[rows] if k else None
            )

        stops = self.epochs == "auto"
        is_held = held_out_fifth(examples, rng) & stops
        rows, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        steps = ceil(len(rows) / self.batch_size)
        self.epochs_ = train_epochs(
            model,
            torch.optim.AdamW(
                model.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
            ),
            lambda: np.array_split(rng.permutation(rows), steps),
            objective,
            MAX_EPOCHS if self.epochs == "auto" else self.epochs,
            (lambda: float(objective(held))) if stops else None,
            max(PATIENCE_EPOCHS, PATIENCE_STEPS // steps),
        )
        return model

    def _predict(self, features: Features) -> Floats:
        with one_thread():
            return self.network_.predict(features)


class MLPClassifier(_MLP, TableClassifier):
    """A ReLU network, trained by AdamW on the risk of each batch's log-losses.

    Numbers are bounded and standardised, categories and gaps become indicators, and free text
    enters as TF-IDF terms.

    Parameters
    ----------
    risk
        One of `hardy.risks`. None is the plain average.
    hidden
        The width of each hidden layer.
    learning_rate, weight_decay, batch_size
        The optimiser's settings. Small batches understate a risk of the tail.
    epochs
        ``"auto"`` holds out a fifth of the rows, and keeps the epoch at which their risk is least.
    random_state
        Seeds the start, that fifth and the batches. PyTorch's own generator is left alone.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from hardy.risks import CVaR, Trimmed
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> MLPClassifier(Trimmed(CVaR(0.5), 0.02)).fit(X, y).score(X, y) > 0.95
    True
    """


class MLPRegressor(_MLP, TableRegressor):
    """A ReLU network, trained on the risk of each batch's squared errors.

    The parameters are those of `MLPClassifier`. The risk sees errors in units of the target's mean
    absolute deviation, so its parameters do not depend on the target's unit.
    """
