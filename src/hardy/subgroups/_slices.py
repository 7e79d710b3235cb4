"""Searching for the rows on which a model is weak, when nobody names any groups.

A beam search on half the rows proposes conjunctions of up to three conditions. Each is kept only if
the other half confirms it, so the search may be as greedy as it likes.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import stdtr

from hardy._features import Features
from hardy._groups import MIN_GROUP_ROWS
from hardy._types import Array, Floats, Ints, Mask
from hardy.subgroups._outcomes import Outcomes

MAX_SLICES, MAX_CONDITIONS, BEAM = 5, 3, 3
BINS = 32  # for each feature; the last is for gaps
MAX_SEARCH_ROWS, MAX_SEARCH_FEATURES = 15_000, 50
MIN_SHARE, MAX_SHARE = 0.005, 0.5
MIN_ENTITIES = 10
MIN_IMPROVEMENT = 1.06  # that another condition must bring
FALSE_ALARMS = 0.01  # the chance of confirming any slice where errors ignore the inputs
MATERIAL_ACCURACY_GAP, MATERIAL_ERROR_RATIO = 0.05, 1.2

Test: TypeAlias = Literal["<=", ">", "==", "!=", "missing"]
TESTS: tuple[Test, ...] = ("<=", ">", "==", "!=", "missing")


class Condition(NamedTuple):
    feature: int
    test: Test
    value: float

    def holds(self, features: Features) -> Mask:
        cells = features.values[:, self.feature]
        if self.test == "missing":
            return np.isnan(cells)
        if self.test == "!=":
            return (cells != self.value) & ~np.isnan(cells)
        return {"<=": np.less_equal, ">": np.greater, "==": np.equal}[self.test](cells, self.value)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...] = ()

    def holds(self, features: Features) -> Mask:
        held = [condition.holds(features) for condition in self.conditions]
        return np.logical_and.reduce([np.ones(len(features), dtype=bool), *held])

    def narrowed(self, condition: Condition) -> "Rule":
        """Add a condition, in place of any looser one of its kind."""
        others = (c for c in self.conditions if c[:2] != condition[:2] or c.test == "!=")
        return Rule((*others, condition))


def search_half(entities: Ints) -> Mask:
    """Mark the rows to search. An entity's rows stay together, or they would confirm each other."""
    draws = np.random.default_rng(0).random(entities.max() + 1)[entities]
    return draws < min(0.5, MAX_SEARCH_ROWS / len(entities))


def weak_rules(features: Features, outcomes: Outcomes, entities: Ints) -> list[Rule]:
    """Return the rules that `search_half` suggests and the other rows confirm."""
    searched = search_half(entities)
    if not features.values.size or min(searched.sum(), np.sum(~searched)) < 2 * MIN_GROUP_ROWS:
        return []
    errors = outcomes.errors
    tempered = errors if outcomes.n_classes else np.minimum(errors, np.quantile(errors, 0.99))
    proposed = _Search(features[searched], tempered[searched]).rules()
    usual = errors[~searched].mean()
    limit = usual + MATERIAL_ACCURACY_GAP if outcomes.n_classes else usual * MATERIAL_ERROR_RATIO**2
    confirmed, fresh = [], ~searched
    for rule in proposed:
        inside = rule.holds(features)
        new, rest = fresh & inside, fresh & ~inside
        if min(new.sum(), rest.sum()) < MIN_GROUP_ROWS or errors[new].mean() <= limit:
            continue
        sides = (_entity_means(tempered[side], entities[side]) for side in (new, rest))
        if _chance_of_excess(*sides) < FALSE_ALARMS / len(proposed):
            confirmed.append(rule)
            fresh = rest
    return confirmed


def _entity_means(errors: Floats, entities: Ints) -> Floats:
    sizes = np.bincount(entities)
    return np.bincount(entities, errors)[sizes > 0] / sizes[sizes > 0]


def _chance_of_excess(inside: Floats, outside: Floats) -> float:
    """Return the one-sided p-value of a t test, by the larger of the two variances inside."""
    if min(len(inside), len(outside)) < MIN_ENTITIES:
        return 1.0
    variance = max(inside.var(), outside.var()) / len(inside) + outside.var() / len(outside)
    return float(stdtr(len(inside) - 1, (outside.mean() - inside.mean()) / (variance**0.5 or 1e-9)))


class _Search:
    def __init__(self, features: Features, errors: Floats) -> None:
        self.features, self.errors = features, errors
        self.least = max(MIN_GROUP_ROWS * 4 // 3, MIN_SHARE * len(errors))
        self.open = np.ones(len(errors), dtype=bool)  # not yet in any slice
        self.columns = np.arange(features.values.shape[1])
        self.is_category = np.isin(self.columns, features.categorical)
        binned = [_binned(*pair) for pair in zip(features.values.T, self.is_category, strict=True)]
        self.cuts = np.array([cuts for cuts, _ in binned])
        self.bins = np.column_stack([bins for _, bins in binned])
        if len(self.columns) > MAX_SEARCH_FEATURES:
            best = np.argsort(-self._merits(self.open).max(axis=(0, 2)))[:MAX_SEARCH_FEATURES]
            self.columns, self.cuts, self.bins = best, self.cuts[best], self.bins[:, best]

    def rules(self) -> list[Rule]:
        """Find the best rule, set its rows aside, and repeat."""
        found: list[Rule] = []
        while len(found) < MAX_SLICES and (rule := self._best()).conditions:
            found.append(rule)
            self.open &= ~rule.holds(self.features)
        return found

    def _best(self) -> Rule:
        beam, best, bar = [Rule()], Rule(), 0.0
        for _ in range(MAX_CONDITIONS):
            options = {
                frozenset(narrower.conditions): (merit, narrower)
                for rule in beam
                for merit, narrower in self._narrowings(rule)
            }
            ranked = sorted(options.values(), key=lambda option: -option[0])
            beam = [rule for _, rule in ranked[:BEAM]]
            for merit, rule in ranked:
                if merit > bar and rule.holds(self.features).mean() <= MAX_SHARE:
                    best, bar = rule, merit * MIN_IMPROVEMENT
        return best

    def _narrowings(self, rule: Rule) -> list[tuple[float, Rule]]:
        """Return the best added condition on each of the most promising features."""
        merits = self._merits(self.open & rule.holds(self.features))
        options = []
        for j in np.argsort(-merits.max(axis=(0, 2)))[:BEAM]:
            test, at = np.unravel_index(merits[:, j].argmax(), (len(TESTS), BINS))
            if merits[test, j, at] > 0:
                condition = Condition(int(self.columns[j]), TESTS[test], float(self.cuts[j, at]))
                options.append((float(merits[test, j, at]), rule.narrowed(condition)))
        return options

    def _merits(self, rows: Mask) -> Floats:
        """Return, as (tests, features, bins), each narrowing's excess error in standard errors."""
        width, total = len(self.columns), self.open.sum()
        flat = (self.bins[rows] + BINS * np.arange(width)).ravel()
        excess = np.repeat(self.errors[rows] - self.errors[self.open].mean(), width)
        sizes, sums = (
            self._by_test(np.bincount(flat, amounts, width * BINS).reshape(width, BINS))
            for amounts in (None, excess)
        )
        is_usable = (sizes >= self.least) & (sizes < min(rows.sum(), total - self.least))
        return np.where(is_usable, sums / np.sqrt(np.maximum(sizes * (1 - sizes / total), 1)), 0)

    def _by_test(self, bins: Array) -> Floats:
        is_cut, is_category = ~np.isnan(self.cuts), self.is_category[self.columns, None]
        below, present = np.cumsum(bins, axis=1), bins[:, :-1].sum(axis=1, keepdims=True)
        ordered = np.array([below, present - below]) * (is_cut & ~is_category)
        named = np.array([bins, present - bins]) * (is_cut & is_category)
        return np.concatenate([ordered, named, [bins * (np.arange(BINS) == BINS - 1)]])


def _binned(cells: Floats, is_category: bool) -> tuple[Floats, Ints]:
    """Return each bin's upper end or category, NaN for the unused ones, and each cell's bin."""
    present = np.sort(cells[~np.isnan(cells)])
    cuts = np.unique(present)[:-1] if not is_category else np.arange(BINS - 2.0)
    if len(cuts) > BINS - 2:
        cuts = np.unique(present[np.linspace(0, len(present), BINS).astype(int)[1:-1]])
        # Round each to the spacing of its neighbours, so that a rule reads well and is exact.
        gaps = np.gradient(cuts) if len(cuts) > 1 else np.abs(cuts) + 1
        digits = -np.floor(np.log10(gaps / 2)).astype(int)
        cuts = np.unique(
            [round(*pair) for pair in zip(cuts.tolist(), digits.tolist(), strict=True)]
        )
    bins = np.where(np.isnan(cells), BINS - 1, np.searchsorted(cuts, cells)).astype(np.uint8)
    return np.pad(cuts.astype(float), (0, BINS - len(cuts)), constant_values=np.nan), bins
