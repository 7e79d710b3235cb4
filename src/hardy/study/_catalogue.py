"""The models that a study knows by name."""

import re
from dataclasses import dataclass, field

from hardy.study._grids import Spec

TREES = {"learning_rate": [0.03, 0.1], "n_estimators": [100, 300]}
CONSTRAINTS = {"constraint": ["demographic-parity", "equalised-odds"]}
BASELINES = "hardy.study._baselines"


@dataclass(frozen=True)
class Entry:
    """`maker` is `module:name`, or `module:regressor|classifier`."""

    maker: str
    grid: Spec = field(default_factory=dict)  # for a section that sets no parameter
    fixed: Spec = field(default_factory=dict)
    library: str = "sklearn"
    classifies_only: bool = False


CATALOGUE = {
    "lightgbm": Entry(
        "lightgbm:LGBMRegressor|LGBMClassifier",
        TREES | {"num_leaves": [8, 31]},
        {"verbose": -1, "n_jobs": 1},
    ),
    "xgboost": Entry(
        "xgboost:XGBRegressor|XGBClassifier",
        TREES | {"max_depth": [3, 6]},
        {"n_jobs": 1},
        "xgboost",
    ),
    "gradient-boosting": Entry(
        "sklearn.ensemble:GradientBoostingRegressor|GradientBoostingClassifier",
        {"max_depth": [2, 4]},
    ),
    "forest": Entry(
        "sklearn.ensemble:RandomForestRegressor|RandomForestClassifier",
        {"min_samples_leaf": [1, 4, 16]},
    ),
    "logistic": Entry(
        "sklearn.linear_model:LogisticRegression",
        {"C": [0.01, 0.1, 1, 10]},
        {"max_iter": 1000},
        classifies_only=True,
    ),
    "ridge": Entry("sklearn.linear_model:Ridge|RidgeClassifier", {"alpha": [0.1, 10, 1000]}),
    "svm": Entry(f"{BASELINES}:kernel_regressor|kernel_classifier", {"C": [0.1, 1, 10]}),
    "linear": Entry("hardy.linear:DRORegressor|DROClassifier", {"l2": [1e-4, 1e-3, 1e-2]}),
    "trees": Entry("hardy.trees:BoostedRegressor|BoostedClassifier", {"max_leaves": [8, 31]}),
    "mlp": Entry(
        "hardy.deep:MLPRegressor|MLPClassifier",
        {"learning_rate": [0.001, 0.003, 0.01]},
        library="torch",
    ),
    "hardy": Entry(
        "hardy:RobustRegressor|RobustClassifier", {"goal": ["average", "worst-subgroup"]}
    ),
    "post-processing": Entry(
        "hardy.subgroups:PostProcessedClassifier", CONSTRAINTS, classifies_only=True
    ),
    "lfr": Entry(f"{BASELINES}:Represented", {"parity": [0.01, 0.1, 1]}, classifies_only=True),
    "exponentiated-gradient": Entry(
        f"{BASELINES}:Reduction", CONSTRAINTS, library="fairlearn", classifies_only=True
    ),
    "thresholds": Entry(
        f"{BASELINES}:Thresholds", CONSTRAINTS, library="fairlearn", classifies_only=True
    ),
    "average": Entry("hardy.risks:Average"),
    "cvar": Entry("hardy.risks:CVaR"),
    "chi-square": Entry("hardy.risks:ChiSquare"),
    "trimmed": Entry("hardy.risks:Trimmed"),
    "group-dro": Entry("hardy.risks:GroupDRO"),
    "v-rex": Entry("hardy.risks:VREx"),
    "loss-variance": Entry("hardy.risks:LossVariance"),
}


def look_up(model: object) -> Entry | None:
    """Find a model by name, whatever its letter case and hyphens."""

    def letters(name: object) -> str:
        return re.sub("[-_ ]", "", str(name)).lower()

    return next(
        (entry for name, entry in CATALOGUE.items() if letters(name) == letters(model)), None
    )


def default_grid(model: object) -> Spec:
    entry = look_up(model)
    return entry.grid if entry else {}
