"""Methods by name, each one objective or a few in turn."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from hardy._errors import InputError
from hardy._words import names, quote
from hardy.deep import objectives as each
from hardy.deep._classifier import Classifier
from hardy.deep._data import Data, join
from hardy.deep._training import Training, train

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
}
LATER_RATE = 0.3  # a later stage should keep what the earlier ones learned
REFINING_RATE = 0.05


def stages_of(method: str | each.Objective | Sequence[each.Objective]) -> list[each.Objective]:
    """Names are joined by `+`. Pre-training is followed by the source, and DIRT-T follows VADA."""
    if isinstance(method, str):
        parts = [part.strip() for part in method.lower().replace("_", "-").split("+")]
        if unknown := [part for part in parts if part not in STAGES]:
            raise InputError(
                f"There is no method {quote(unknown[0])}; there are {names(STAGES, 99)}."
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
) -> Classifier:
    """Return a trained copy of the model. Only pre-training sees the `unlabelled` inputs."""
    model = copy.deepcopy(model)
    for done, stage in enumerate(stages):
        share = REFINING_RATE if isinstance(stage, each.DIRTT) else LATER_RATE if done else 1
        pool = (
            deploy
            if stage.uses_classes or not unlabelled
            else join([*filter(None, [deploy]), *unlabelled])
        )
        train(
            model,
            stage,
            source,
            pool,
            replace(training, learning_rate=share * training.learning_rate),
        )
    return model
