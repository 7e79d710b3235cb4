"""Linear models: robust estimators, and the default models' linear and kernel candidates."""

from hardy.linear._base import checked_weights, for_each_class
from hardy.linear._bayes import NaiveBayes, try_bayes
from hardy.linear._defended import try_massart, try_sever
from hardy.linear._design import Design
from hardy.linear._dro import DROClassifier, DRORegressor
from hardy.linear._inference import Summary
from hardy.linear._invariant import InvariantClassifier, InvariantRegressor
from hardy.linear._kernel import KernelRidge, try_kernel
from hardy.linear._massart import MassartClassifier
from hardy.linear._penalised import LinearModel, linear_inputs, try_linear
from hardy.linear._retrim import outnumbers, retrim
from hardy.linear._scaling import Scaling
from hardy.linear._sever import sever
from hardy.linear._sever_classifier import SeverClassifier
from hardy.linear._sever_regressor import SeverRegressor
from hardy.linear._squares import DenseSquares
from hardy.linear._trimmed import TrimmedRegressor
from hardy.linear._wrapper import Refitter, Sever

__all__ = [
    "DROClassifier",
    "DRORegressor",
    "DenseSquares",
    "Design",
    "InvariantClassifier",
    "InvariantRegressor",
    "KernelRidge",
    "LinearModel",
    "MassartClassifier",
    "NaiveBayes",
    "Refitter",
    "Scaling",
    "Sever",
    "SeverClassifier",
    "SeverRegressor",
    "Summary",
    "TrimmedRegressor",
    "checked_weights",
    "for_each_class",
    "linear_inputs",
    "outnumbers",
    "retrim",
    "sever",
    "try_bayes",
    "try_kernel",
    "try_linear",
    "try_massart",
    "try_sever",
]
