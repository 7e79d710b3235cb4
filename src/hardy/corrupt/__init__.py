"""Damaging data on purpose, to see which models hold up."""

from hardy.corrupt._damages import (
    Damage,
    Offset,
    OneSided,
    Overwritten,
    Regional,
    Shuffled,
    Uniform,
    WrongUnit,
)
from hardy.corrupt._stress import DAMAGES, Scorecard, stress_test

__all__ = [
    "DAMAGES",
    "Damage",
    "Offset",
    "OneSided",
    "Overwritten",
    "Regional",
    "Scorecard",
    "Shuffled",
    "Uniform",
    "WrongUnit",
    "stress_test",
]
