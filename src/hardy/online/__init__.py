"""Regression and contextual bandits on streams whose feedback is partly corrupted."""

from hardy.online._bandit import Bandit
from hardy.online._columns import Columns
from hardy.online._decision import Decision
from hardy.online._evaluation import PolicyValue, evaluate_policy
from hardy.online._feedback import Feedback
from hardy.online._memory import Memory
from hardy.online._reductions import Reduction
from hardy.online._regressor import OnlineRegressor
from hardy.online._scorers import Delegated, Optimistic
from hardy.online._squarecb import squarecb
from hardy.online._stream import Stream
from hardy.online._survey import Survey
from hardy.online._track import Track

__all__ = [
    "Bandit",
    "Columns",
    "Decision",
    "Delegated",
    "Feedback",
    "Memory",
    "OnlineRegressor",
    "Optimistic",
    "PolicyValue",
    "Reduction",
    "Stream",
    "Survey",
    "Track",
    "evaluate_policy",
    "squarecb",
]
