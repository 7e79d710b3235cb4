"""Sweeps over tables, methods and their grids, and the analysis of the results."""

from hardy.study._run import run_study
from hardy.study._study import Study

__all__ = ["Study", "run_study"]
