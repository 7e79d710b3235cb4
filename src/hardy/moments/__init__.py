"""Means, covariances and components that corrupt rows cannot bend, all on one filter loop."""

from hardy.moments._clusters import Cluster, find_clusters
from hardy.moments._covariance import FilterCovariance
from hardy.moments._detector import FilterDetector
from hardy.moments._fences import Quadratic, Shell, Walls
from hardy.moments._filter import Contamination, checked_share, run_filter
from hardy.moments._mean import robust_mean, sound_rows
from hardy.moments._pca import FilterPCA
from hardy.moments._screen import Screen
from hardy.moments._sparse import sparse_mean
from hardy.moments._tails import find_breaks
from hardy.moments._units import Units, median_units

__all__ = [
    "Cluster",
    "Contamination",
    "FilterCovariance",
    "FilterDetector",
    "FilterPCA",
    "Quadratic",
    "Screen",
    "Shell",
    "Units",
    "Walls",
    "checked_share",
    "find_breaks",
    "find_clusters",
    "median_units",
    "robust_mean",
    "run_filter",
    "sound_rows",
    "sparse_mean",
]
