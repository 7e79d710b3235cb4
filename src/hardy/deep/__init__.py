"""Neural training under any risk, and adaptation to another domain. Only this imports PyTorch."""

from hardy._extras import require

require("torch", "hardy.deep")

from hardy.deep._adapted import AdaptedNetwork
from hardy.deep._augment import Augment, Perturb
from hardy.deep._checkpoints import clear_checkpoints
from hardy.deep._classifier import Classifier
from hardy.deep._encoders import ConvEncoder, FeatureAdapter, MLPEncoder
from hardy.deep._fine_tune import fine_tune
from hardy.deep._gradual import self_train_gradually
from hardy.deep._images import ImageFolder
from hardy.deep._loss import RiskLoss
from hardy.deep._machine import accelerator
from hardy.deep._mlp import MLPClassifier, MLPRegressor
from hardy.deep._network import Network
from hardy.deep._outcome import Adaptation
from hardy.deep._packing import PackedClassifier
from hardy.deep._pretrained import PretrainedEncoder
from hardy.deep._prompts import PromptedClassifier
from hardy.deep._training import Training, train

__all__ = [
    "Adaptation",
    "AdaptedNetwork",
    "Augment",
    "Classifier",
    "ConvEncoder",
    "FeatureAdapter",
    "ImageFolder",
    "MLPClassifier",
    "MLPEncoder",
    "MLPRegressor",
    "Network",
    "PackedClassifier",
    "Perturb",
    "PretrainedEncoder",
    "PromptedClassifier",
    "RiskLoss",
    "Training",
    "accelerator",
    "clear_checkpoints",
    "fine_tune",
    "self_train_gradually",
    "train",
]
