"""How views connect classes and domains, and if pre-training will transfer (Shen et al., 2022)."""

from hardy.deep.connectivity._estimate import Connectivity, measure_connectivity
from hardy.deep.connectivity._fit import AccuracyFit, fit_accuracy
from hardy.deep.connectivity._graph import (
    BlockGraph,
    augmentation_graph,
    block_model,
    spectral_features,
)
from hardy.deep.connectivity._probes import Probes, probe
from hardy.deep.connectivity._ranking import CANDIDATES, Ranking, rank_augmentations
from hardy.deep.connectivity._review import Review, check_labelled, review_folders

__all__ = [
    "CANDIDATES",
    "AccuracyFit",
    "BlockGraph",
    "Connectivity",
    "Probes",
    "Ranking",
    "Review",
    "augmentation_graph",
    "block_model",
    "check_labelled",
    "fit_accuracy",
    "measure_connectivity",
    "probe",
    "rank_augmentations",
    "review_folders",
    "spectral_features",
]
