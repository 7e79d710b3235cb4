"""The only types that a model file may hold. Their names and fields are part of its format."""

from hardy._estimator import GroupEncoder, Reader
from hardy.auto._classify import ClassBlend, Pooling
from hardy.auto._deployment import Corrected
from hardy.auto._estimators import RobustClassifier, RobustRegressor
from hardy.auto._goal import Aimed
from hardy.auto._regress import ValueBlend
from hardy.auto._worst_class import Offsets
from hardy.auto._worst_subgroup import Specialist
from hardy.corrupt import Defence
from hardy.linear import (
    Design,
    DROClassifier,
    DRORegressor,
    InvariantClassifier,
    InvariantRegressor,
    KernelRidge,
    LinearModel,
    MassartClassifier,
    NaiveBayes,
    SeverClassifier,
    SeverRegressor,
    TrimmedRegressor,
)
from hardy.moments import (
    FilterCovariance,
    FilterDetector,
    FilterPCA,
    Quadratic,
    Screen,
    Shell,
    Units,
    Walls,
)
from hardy.noise import Flips
from hardy.online import (
    Bandit,
    Columns,
    Delegated,
    Feedback,
    Memory,
    OnlineRegressor,
    Optimistic,
    Reduction,
    Stream,
    Survey,
    Track,
)
from hardy.risks import Average, ChiSquare, CVaR, GroupDRO, LossVariance, Trimmed, VREx
from hardy.shift import AdaptedClassifier, AdaptedRegressor, Embedding, InvariantSubspace
from hardy.subgroups import FairRepresentation, PostProcessedClassifier
from hardy.tables import (
    CategoryEncoder,
    DateEncoder,
    NumberEncoder,
    Schema,
    SparseEncoder,
    Spelling,
    TextEncoder,
)
from hardy.trees import BoostedClassifier, BoostedRegressor, BoostedTrees, Forest

STORED_TYPES: tuple[type, ...] = (
    *(RobustClassifier, RobustRegressor, ClassBlend, ValueBlend, Pooling, Flips),
    *(Aimed, Offsets, Specialist, PostProcessedClassifier, GroupEncoder, FairRepresentation),
    *(BoostedTrees, Forest, KernelRidge, LinearModel, NaiveBayes, Design),
    *(
        BoostedClassifier,
        BoostedRegressor,
        Average,
        ChiSquare,
        CVaR,
        GroupDRO,
        LossVariance,
        Trimmed,
    ),
    *(FilterCovariance, FilterDetector, FilterPCA, Screen, Units, Walls, Shell, Quadratic),
    *(SeverRegressor, SeverClassifier, TrimmedRegressor, MassartClassifier, Defence),
    *(DROClassifier, DRORegressor, InvariantClassifier, InvariantRegressor, VREx),
    *(Corrected, AdaptedClassifier, AdaptedRegressor, Reader, Embedding, InvariantSubspace),
    *(OnlineRegressor, Reduction, Bandit, Optimistic, Delegated),
    *(Columns, Stream, Track, Memory, Survey, Feedback),
    *(Schema, Spelling, CategoryEncoder, DateEncoder, NumberEncoder, TextEncoder, SparseEncoder),
)
