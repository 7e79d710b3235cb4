"""Methods by name, each one objective or a few in turn."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

from hardy._errors import InputError
from hardy._words import names, quote
from hardy.deep import objectives as each
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, join
from hardy.deep._training import Training, train
from hardy.merge import Weights, interpolate

STAGES: dict[str, Callable[[], each.Objective]] = {
    "source-only": each.SourceOnly,
    "self-training": each.SelfTraining,
    "clusters": each.Clusters,
    "dann": each.DANN,
    "weighted-dann": partial(each.DANN, weigh_classes=True),
    "mmd": each.MMD,
    "wasserstein": each.Wasserstein,
    "mdan": each.MDAN,
    "sentry": each.SENTRY,
    "vada": each.VADA,
    "dirt-t": each.DIRTT,
    "uda-ss": each.UDASS,
    "swav": each.SwAV,
    "simclr": each.SimCLR,
    "moco": each.MoCo,
    "moco-v3": partial(each.MoCo, queue=0),
    "spectral": each.Spectral,
    "irm": each.IRM,
    "ib-irm": partial(each.IRM, bottleneck=100.0),
    "vrex": each.VREx,
    "cmi": each.ConditionalInvariance,
    "probe": each.Probe,
    "fine-tune": each.FineTune,
    "l2-sp": each.L2SP,
    "zero-shot": each.ZeroShot,
    "flyp": each.FLYP,
}
SHORT = {"lp-ft": "probe+fine-tune"}
LATER_RATE = 0.3  # a later stage should keep what the earlier ones learned
REFINING_RATE = 0.05


def stages_of(method: str | each.Objective | Sequence[each.Objective]) -> list[each.Objective]:
    """Names are joined by `+`. Pre-training is followed by the source, and DIRT-T follows VADA."""
    if isinstance(method, str):
        given = [part.strip() for part in method.lower().replace("_", "-").split("+")]
        parts = "+".join(SHORT.get(part, part) for part in given).split("+")
        if unknown := [part for part in parts if part not in STAGES]:
            raise InputError(
                f"There is no method {quote(unknown[0])}; there are {names(STAGES | SHORT, 99)}."
            )
        stages = [STAGES[part]() for part in parts]
    else:
        stages = copy.deepcopy([method] if isinstance(method, each.Objective) else list(method))
    if isinstance(stages[0], each.DIRTT):
        stages.insert(0, each.VADA())
    return stages if stages[-1].uses_classes else [*stages, each.SourceOnly()]


def run_stages(
    model: Classifier,
    stages: list[each.Objective],
    source: Data,
    deploy: Data | None,
    unlabelled: list[Data],
    training: Training,
    wise: float = 1,
) -> Classifier:
    """Return a trained copy of the model. Only pre-training sees the `unlabelled` inputs.

    The result is the share `wise` of the way from the model as it was before its encoder moved.
    """
    check_wise(wise)
    model, start, has_moved = copy.deepcopy(model), None, False
    for stage in stages:
        if wise < 1 and stage.moves_encoder and not has_moved:
            start = Weights(model)
        share = REFINING_RATE if isinstance(stage, each.DIRTT) else LATER_RATE if has_moved else 1
        is_pooled = unlabelled and not stage.uses_classes
        pool = join([*filter(None, [deploy]), *unlabelled]) if is_pooled else deploy
        rate = share * training.learning_rate
        train(model, stage, source, pool, replace(training, learning_rate=rate))
        has_moved |= stage.moves_encoder
    if start is not None:
        model.load_state_dict(interpolate(start, model, wise).state_dict())
    return model


def title(stages: list[each.Objective], wise: float = 1) -> str:
    named = " + ".join(type(stage).__name__ for stage in stages)
    return named if wise == 1 else f"{named} + WiSE-FT at {wise:g}"


def check_wise(wise: object) -> None:
    if not isinstance(wise, Real) or not 0 <= float(wise) <= 1:
        raise InputError(f"wise must be a number from 0 to 1, not {wise!r}.")
