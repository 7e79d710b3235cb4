"""The models that the default estimators try, and how much effort a table of each size gets.

To add one, write a function that takes examples and folds and returns a `Trial`, or None if it
does not suit the data. List it here, and list its predictor in `STORED_TYPES`.
"""

from collections.abc import Callable
from typing import TypeAlias

from hardy._features import Examples
from hardy._trials import Predictor, Trial, in_parallel
from hardy._types import Ints
from hardy.linear import try_bayes, try_kernel, try_linear, try_massart, try_sever
from hardy.trees import LARGE_ROWS, ROWS_A_THREAD, try_forest, try_trees

Candidate: TypeAlias = Callable[[Examples, Ints], Trial | None]

CANDIDATES: tuple[Candidate, ...] = (try_linear, try_kernel, try_forest, try_bayes)
# These see the trees' trial and the linear model's, and enter only where they could beat both.
CHALLENGERS = (try_sever, try_massart)
MANY_CELLS = 500_000  # rows times classes


def is_large(examples: Examples) -> bool:
    return len(examples) > LARGE_ROWS


def affordable(examples: Examples, folds: Ints) -> Ints:
    """Pair the folds of a large table, or of one whose many classes each need their own trees."""
    is_costly = is_large(examples) or len(examples) * examples.n_classes > MANY_CELLS
    return folds // 2 if is_costly and folds.max() > 1 else folds


def refit_all(trials: list[Trial], examples: Examples) -> list[Predictor]:
    if len(examples) > 2 * ROWS_A_THREAD:  # each then uses several cores by itself
        return [trial.refit(examples) for trial in trials]
    return in_parallel(lambda trial: trial.refit(examples), trials)


def try_all(examples: Examples, folds: Ints) -> list[Trial]:
    """Cross-validate the candidates. Boosted trees come first: they are the plain model too."""
    others = CANDIDATES
    if is_large(examples):  # with this many rows, the others seldom add to boosted trees
        others = () if examples.features.terms is None else (try_linear, try_bayes)
    tried = (candidate(examples, folds) for candidate in (try_trees, *others))
    trials = [trial for trial in tried if trial is not None]
    if is_large(examples):
        return trials
    trees, linear = trials[:2]
    challenges = (challenge(examples, folds, trees, linear) for challenge in CHALLENGERS)
    return trials + [trial for trial in challenges if trial is not None]
