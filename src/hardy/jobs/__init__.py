"""Each command as a function from files to files."""

from hardy.jobs._demo import demo
from hardy.jobs._examine import audit, fit
from hardy.jobs._images import AdaptOptions, adapt
from hardy.jobs._predict import predict

__all__ = ["AdaptOptions", "adapt", "audit", "demo", "fit", "predict"]
