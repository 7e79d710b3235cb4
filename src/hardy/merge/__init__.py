"""Arithmetic on checkpoints. Only modules and state dicts need PyTorch; files do not."""

from hardy._extras import require

require("safetensors", "hardy.merge")
require("ml_dtypes", "hardy.merge")

from hardy.merge._sweep import Sweep, sweep
from hardy.merge._weights import Weights, average, interpolate, task_vector

__all__ = ["Sweep", "Weights", "average", "interpolate", "sweep", "task_vector"]
