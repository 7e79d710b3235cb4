"""A user's training and deployment tables, made ready for measuring and adapting."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hardy._estimator import Reader, as_container
from hardy._features import Examples
from hardy._random import as_generator
from hardy._types import Floats
from hardy.shift._learners import OwnLearner, UserLearner
from hardy.shift._recipe import Learner, Setting, Sides

if TYPE_CHECKING:
    from hardy.tables import Target, Unused


@dataclass(frozen=True)
class Inputs:
    reader: Reader
    setting: Setting
    unused: "Unused"  # the deployment cells that training gave no meaning to


def prepare(
    X: Any,
    deployed: list[Any],
    target: "Target | None",
    weights: Floats | None,
    estimator: Any,
    random_state: Any,
) -> Inputs:
    """`X` and each of `deployed` are containers."""
    reader, features, copies = Reader.learn(X)
    y, classes = (
        (np.zeros(len(features)), None) if target is None else (target.values, target.classes)
    )
    source = replace(
        Examples.of(features, y, 0 if classes is None else len(classes)), groups=copies
    )
    source = source if weights is None else replace(source, weights=weights)
    parts, unused = reader.read_deployed(deployed)
    stages = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    numeric, places = reader.numeric
    sides = Sides(source, features[:0].stack(*parts), reader.layout, numeric, stages)
    learner: Learner = OwnLearner(sides)
    if estimator is not None:
        learner = UserLearner(sides, estimator, [X, *deployed], places, classes)
    seed = int(as_generator(random_state).integers(2**31))
    return Inputs(reader, Setting(sides, learner, seed), unused)


def deployed_tables(X_deploy: Any) -> list[Any]:
    """Take one table, or a list of them in order."""
    if X_deploy is None:
        return []
    is_list = isinstance(X_deploy, list | tuple) and len(X_deploy) > 0
    is_several = is_list and all(len(getattr(part, "shape", ())) == 2 for part in X_deploy)
    return [as_container(part) for part in (X_deploy if is_several else [X_deploy])]
