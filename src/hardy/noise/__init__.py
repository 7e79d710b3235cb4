"""Inferring how labels and target values were damaged, from held-out predictions."""

from hardy.noise._flips import Evidence, Flips
from hardy.noise._judgement import Damage, Judgement
from hardy.noise._labels import infer_flips
from hardy.noise._pairs import anchor_rates
from hardy.noise._suspicion import judge_labels, too_rare
from hardy.noise._values import ValueNoise, infer_value_noise

__all__ = [
    "Damage",
    "Evidence",
    "Flips",
    "Judgement",
    "ValueNoise",
    "anchor_rates",
    "infer_flips",
    "infer_value_noise",
    "judge_labels",
    "too_rare",
]
