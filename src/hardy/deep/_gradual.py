"""Self-training along a path of domains."""

from collections.abc import Iterable
from typing import Any

from hardy.deep._classifier import Classifier, apply
from hardy.deep._data import Data
from hardy.deep._training import Training, train
from hardy.deep.objectives import SourceOnly

DROPPED = 0.1


def self_train_gradually(model: Classifier, path: Iterable[Any], training: Training) -> None:
    """Carry a trained model, in place, through unlabelled domains in order (Kumar et al., 2020).

    The model labels each, and trains on all but the tenth that it is least sure of.
    """
    for inputs in path:
        logits = apply(model, data := Data.of(inputs))
        surest = (logits.amax(1) - logits.amin(1)).argsort()[int(DROPPED * len(data)) :]
        train(model, SourceOnly(), data.labelled(logits.argmax(1))[surest], training=training)
