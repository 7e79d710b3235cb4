"""The whole job: train plainly, adapt, compare, and keep the better."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hardy._errors import InputError
from hardy._random import as_generator
from hardy._types import Array, Floats
from hardy.deep import _machine
from hardy.deep._augment import Augment, Perturb
from hardy.deep._classifier import apply
from hardy.deep._contest import Contest, held_out
from hardy.deep._data import Data, is_array
from hardy.deep._fine_tune import fine_tune
from hardy.deep._inputs import Inputs, read_unlabelled, side_of
from hardy.deep._outcome import describe
from hardy.deep._packing import PackedClassifier
from hardy.deep._plan import Plan, frozen_features
from hardy.deep._recipes import check_wise, stages_of
from hardy.deep._training import Training
from hardy.deep._verdict import is_worth_keeping


class AdaptedNetwork(ClassifierMixin, BaseEstimator):
    """A network trained on labelled source inputs, and adapted to unlabelled deployment inputs.

    It also trains a plain model on the source alone, to compare with: on the same views or,
    beside a named method of fine-tuning, a linear probe.

    Parameters
    ----------
    encoder
        ``"small"`` for a convolutional network, ``"mlp"``, a Hugging Face model's name or folder,
        or any module, which is copied. ``"auto"`` is DINOv2-small for images over 48 pixels.
    method
        A name such as ``"dann"`` or ``"simclr+sentry"``, an objective, or a list of them to run in
        turn. ``"auto"`` is the one that measures best for the encoder, and falls back to the plain
        model if adapting looks harmful or changes next to nothing. Any other is always kept.
    frozen
        Adapt on the encoder's features, which are computed once. ``"auto"`` does so for a
        pretrained model, unless the method is one of fine-tuning, such as ``"lp-ft"``.
        With False, the method ``"auto"`` runs `fine_tune` on a pretrained model first, and then
        adapts on its features; the settings of training are then those of the fine-tuning.
    wise
        The share of the encoder's training to keep (WiSE-FT). None is all of it, but half where
        the method ``"auto"`` fine-tunes.
    prompts
        For ``"zero-shot"`` and ``"flyp"``: sentences with ``{}`` for a class's name. With those
        methods, the encoder ``"auto"`` is SigLIP.
    augment
        Makes a random view of a batch, of features if `frozen`. None is no views.
    steps, batch_size, learning_rate
        Of each stage. None is what suits the encoder.
    side
        The pixels to which a folder's images are resized. None is 32, or a pretrained model's own.
    checkpoints
        A folder, from which the same call resumes.
    random_state

    Attributes
    ----------
    network_ : Classifier
        The model that was kept, as a PyTorch module.
    deployed_ : ndarray
        Its class probabilities for the deployment inputs.
    report_ : Adaptation
        The comparison, the accuracy to expect, and any files that were skipped.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(400, centers=[[0, 0], [0, 5]], random_state=0)
    >>> model = AdaptedNetwork(steps=100).fit(X[:200], y[:200], X_deploy=X[200:] + [1, 0.5])
    >>> model.score(X[200:] + [1, 0.5], y[200:]) > 0.95
    True
    """

    def __init__(
        self,
        encoder: Any = "auto",
        method: Any = "auto",
        *,
        frozen: bool | str = "auto",
        wise: float | None = None,
        prompts: Sequence[str] | None = None,
        augment: Any = "auto",
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        side: int | None = None,
        checkpoints: str | PathLike[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.encoder = encoder
        self.method = method
        self.frozen = frozen
        self.wise = wise
        self.prompts = prompts
        self.augment = augment
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.side = side
        self.checkpoints = checkpoints
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        X_deploy: Any = None,
        domains: Any = None,
        unlabelled: Sequence[Any] = (),
    ) -> Self:
        """Train on arrays, tensors, datasets or folders of images.

        A source folder has a subfolder for each class, and a list of folders is one for each
        domain. `unlabelled` holds more inputs for contrastive pre-training.
        """
        chosen = [] if self.method == "auto" else stages_of(self.method)
        if unlabelled and all(stage.uses_classes for stage in chosen):
            raise InputError("Only pre-training uses extra inputs; choose a method such as simclr.")
        check_wise(wise := 1 if self.wise is None else self.wise)
        seed, steering = int(as_generator(self.random_state).integers(2**31)), self._steering()
        with _machine.seeded(seed):
            plan = Plan.of(self.encoder, self.frozen, self.prompts, self.side, side_of(X), chosen)
            if plan.is_frozen and isinstance(self.augment, Augment):
                raise InputError("Frozen features have no image views; fine-tune, or use 'small'.")
            self._check_columns(X, reset=True)
            self._check_columns(X_deploy, reset=False)
            inputs = Inputs.read(X, y, X_deploy, domains, unlabelled, plan.side)
            is_held = held_out(inputs.source)
            if tunes_first := plan.is_pretrained and not plan.is_frozen and not chosen:
                plan = self._tuned(plan, inputs.source[~is_held], inputs.classes, seed)
                steering, wise = {}, 1
            if plan.is_frozen:
                inputs = inputs.mapped(
                    lambda data: frozen_features(plan.encoder, data, checkpoints=self.checkpoints)
                )
            blank, setup = plan.build(inputs.sides, inputs.classes)
        contest = Contest(inputs, is_held, self._training(setup.training, seed, steering))
        stages = chosen or stages_of(setup.method if inputs.deploy else setup.plain)
        plain, adapted = contest.run(blank, stages_of(setup.plain)[0], stages, wise)
        falls_back = not chosen and not is_worth_keeping(plain.showing, adapted.showing)
        kept, network = (
            plain if falls_back else adapted,
            "fine-tuned features" if tunes_first else setup.name,
        )
        self.network_, self.is_frozen_ = plan.finished(kept.model), plan.is_frozen
        self.classes_, self.side_, self.shape_ = inputs.classes, plan.side, inputs.shape
        self.report_ = describe(
            inputs, network, adapted.title, plain.title, plain.showing, adapted.showing, falls_back
        )
        self.deployed_ = kept.showing.deployed[: len(inputs.deploy or ())]
        return self

    def _tuned(self, plan: Plan, source: Data, classes: Array, seed: int) -> Plan:
        blank, setup = plan.build([source], classes)
        training = self._training(setup.training, seed, self._steering())
        model = fine_tune(blank, source, training=training, wise=self.wise)
        return replace(plan, encoder=model.encoder, is_frozen=True)

    def _check_columns(self, X: Any, reset: bool) -> None:
        """Hold a table to its training columns and their order, as scikit-learn does."""
        if is_array(X) and np.asarray(X).ndim == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)

    def _steering(self) -> dict[str, Any]:
        """Return the settings of training that the user chose."""
        given = {name: getattr(self, name) for name in ("steps", "batch_size", "learning_rate")}
        views = {} if self.augment == "auto" else {"augment": self.augment}
        return {name: value for name, value in given.items() if value is not None} | views

    def _training(self, usual: Training, seed: int, steering: dict[str, Any]) -> Training:
        return replace(usual, random_state=seed, checkpoints=self.checkpoints, **steering)

    def packed(self) -> Self:
        """Return a copy for `hardy.save`, with no paths or foreign objects among its arguments."""
        check_is_fitted(self)
        plain = copy.copy(self).set_params(checkpoints=None)
        for name in ("encoder", "method", "augment"):
            if not isinstance(getattr(self, name), str | Augment | Perturb | None):
                setattr(plain, name, "auto")
        plain.network_ = PackedClassifier.of(self.network_)
        return plain

    def predict_proba(self, X: Any) -> Floats:
        """Return each input's class probabilities. A folder's readable images come by file name."""
        check_is_fitted(self)
        data = read_unlabelled(X, self.side_, {})
        self._check_columns(X, reset=False)
        if data.shape != (learned := tuple(self.shape_)):
            raise InputError(f"The model learned inputs of shape {learned}, not {data.shape}.")
        model = self.network_.to(_machine.accelerator().device)
        if not self.is_frozen_:
            return model.chances(data).double().numpy()
        base, adapter = model.encoder.children()  # each in the precision that it trained in
        logits = apply(model, frozen_features(base, data), lambda z: model.head(adapter(z)))
        return logits.softmax(1).double().numpy()

    def predict(self, X: Any) -> Array:
        """Return each input's class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
