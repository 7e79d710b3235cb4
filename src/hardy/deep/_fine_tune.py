"""Fine-tuning in one call."""

from typing import Any

from hardy.deep._classifier import Classifier
from hardy.deep._data import Data
from hardy.deep._recipes import run_stages, stages_of
from hardy.deep._setups import tuned
from hardy.deep._training import Training

WISE = 0.5


def fine_tune(
    model: Classifier,
    source: Any,
    method: Any = "auto",
    training: Training | None = None,
    *,
    wise: float | None = None,
) -> Classifier:
    """Return a copy of a model with a pretrained encoder, taught the source's classes.

    Parameters
    ----------
    model, source
        As for `train`.
    method
        ``"probe"``, ``"fine-tune"``, ``"lp-ft"``, ``"l2-sp"``, ``"zero-shot"`` or ``"flyp"``;
        several joined by ``+``; or objectives. ``"auto"`` is LP-FT, taken halfway back.
    training
        None is about three passes over the source at a small rate, with views of images.
    wise
        The share of the encoder's training to keep: the weights go this far from where the probe
        or the prompts left them (WiSE-FT). None is 0.5 for ``"auto"``, and otherwise 1.
    """
    source = Data.source(source)
    setup = tuned(source)
    stages = stages_of(setup.method if method == "auto" else method)
    wise = wise if wise is not None else WISE if method == "auto" else 1
    return run_stages(model, stages, source, None, [], training or setup.training, wise)
