"""Each way of training a network, as a small objective for `hardy.deep.train`."""

from hardy.deep.objectives._adversarial import DANN, MDAN
from hardy.deep.objectives._base import Batch, Objective, SourceOnly
from hardy.deep.objectives._clusters import Clusters
from hardy.deep.objectives._contrastive import MoCo, SimCLR, Spectral, SwAV
from hardy.deep.objectives._distances import MMD, Wasserstein
from hardy.deep.objectives._invariance import IRM, ConditionalInvariance, VREx
from hardy.deep.objectives._self_supervised import UDASS
from hardy.deep.objectives._self_training import SENTRY, SelfTraining
from hardy.deep.objectives._smoothness import DIRTT, VADA
from hardy.deep.objectives._tuning import FLYP, L2SP, FineTune, Probe, ZeroShot

__all__ = [
    "DANN",
    "DIRTT",
    "FLYP",
    "IRM",
    "L2SP",
    "MDAN",
    "MMD",
    "SENTRY",
    "UDASS",
    "VADA",
    "Batch",
    "Clusters",
    "ConditionalInvariance",
    "FineTune",
    "MoCo",
    "Objective",
    "Probe",
    "SelfTraining",
    "SimCLR",
    "SourceOnly",
    "Spectral",
    "SwAV",
    "VREx",
    "Wasserstein",
    "ZeroShot",
]
