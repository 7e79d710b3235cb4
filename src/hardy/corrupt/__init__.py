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

__all__ = [
    "Damage",
    "Offset",
    "OneSided",
    "Overwritten",
    "Regional",
    "Shuffled",
    "Uniform",
    "WrongUnit",
]
