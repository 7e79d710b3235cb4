"""The default method and settings of each kind of network."""

from dataclasses import dataclass

from hardy.deep._augment import Augment, Perturb
from hardy.deep._data import Data
from hardy.deep._training import Training


@dataclass(frozen=True)
class Setup:
    name: str
    method: str
    training: Training
    plain: str = "source-only"  # the one to beat


SCRATCH = Setup("a small convolutional network", "self-training", Training(3000, augment=Augment()))
TABLE = Setup(
    "a multilayer perceptron",
    "self-training",
    Training(1000, 128, 0.003, augment=Perturb(), mixed_precision=False),
)
FROZEN = Setup(
    "frozen pretrained features",
    "clusters",
    Training(250, 64, 0.003, augment=Perturb(0.4, 0), mixed_precision=False),
)
PASSES, FEWEST_STEPS, MOST_STEPS, TUNING_BATCH = 3, 100, 3000, 16


def tuned(source: Data) -> Setup:
    """A few passes over the source in small steps. Only images have views."""
    steps = min(max(PASSES * len(source) // TUNING_BATCH, FEWEST_STEPS), MOST_STEPS)
    views = Augment(colour=0.4, invert=0, texture=0) if len(source.shape) == 3 else None
    return Setup(
        "a whole pretrained network",
        "lp-ft",
        Training(steps, TUNING_BATCH, 1e-5, augment=views),
        plain="probe",
    )
