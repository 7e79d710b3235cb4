"""Neural training under any risk. Only this package imports PyTorch."""

from hardy._extras import require

require("torch", "hardy.deep")

from hardy.deep._loss import RiskLoss
from hardy.deep._mlp import MLPClassifier, MLPRegressor
from hardy.deep._network import Network

__all__ = ["MLPClassifier", "MLPRegressor", "Network", "RiskLoss"]
