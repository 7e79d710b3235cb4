"""Rules that turn per-row losses into row weights.

A model that is trained on the weighted losses, with the weights held fixed for each step, descends
the risk. Each rule is written once, on arrays, and works with any model.
"""

from hardy.risks._base import Average, Batch, Risk, Weighing, checked_risk, quantile
from hardy.risks._groups import GroupDRO, VREx
from hardy.risks._tails import ChiSquare, CVaR, LossVariance
from hardy.risks._trimmed import Trimmed

__all__ = [
    "Average",
    "Batch",
    "CVaR",
    "ChiSquare",
    "GroupDRO",
    "LossVariance",
    "Risk",
    "Trimmed",
    "VREx",
    "Weighing",
    "checked_risk",
    "quantile",
]
