"""Extremely randomised trees, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hardy._features import Examples, Features
from hardy._trials import Trial, assemble, each_fold, in_parallel
from hardy._types import Array, Floats, Ints, Mask

TREES = 80
TREES_A_FOLD = 40
MAX_ROWS = 12_000  # that one forest is grown on
CHUNK_ROWS = 1000


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in one list, in which a split's left child follows it."""

    bounds: Floats  # (2, features)
    roots: Ints
    feature: Ints  # negative at a leaf
    threshold: Array
    right: Ints
    leaves: tuple[Array, Ints, Ints]  # each node's prediction, as the parts of a CSR matrix
    n_classes: int

    @classmethod
    def of(cls, forest: list[Any], bounds: Floats, n_classes: int) -> Self:
        trees = [estimator.tree_ for estimator in forest]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        feature = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        right = np.concatenate([t.children_right + r for t, r in zip(trees, roots, strict=True)])
        threshold = np.concatenate([tree.threshold for tree in trees])
        leaves = sparse.vstack(
            [sparse.csr_matrix(t.value[:, 0] * (t.feature < 0)[:, None]) for t in trees]
        )
        columns = (
            forest[0].classes_[leaves.indices].astype(np.int32) if n_classes else leaves.indices
        )
        parts = (leaves.data, columns, leaves.indptr)
        return cls(bounds, roots, feature, threshold, right.astype(np.int32), parts, n_classes)

    def predict(self, features: Features) -> Floats:
        inputs = _bounded(features, self.bounds)
        leaves = sparse.csr_matrix(self.leaves, (len(self.feature), self.n_classes or 1))

        def average(chunk: Array) -> Floats:
            reached = self._descend(chunk)
            starts = np.arange(len(chunk) + 1) * len(self.roots)
            shares = np.full(len(reached), 1 / len(self.roots))
            votes = sparse.csr_matrix((shares, reached, starts), (len(chunk), leaves.shape[0]))
            return (votes @ leaves).toarray()

        chunks = np.split(inputs, range(CHUNK_ROWS, len(inputs), CHUNK_ROWS))
        predicted = np.concatenate(in_parallel(average, chunks))
        return predicted if self.n_classes else predicted[:, 0]

    def _descend(self, inputs: Array) -> Ints:
        """Return the leaf that each row reaches in each tree, walking all of them in step."""
        reached = np.tile(self.roots, len(inputs))
        walking = np.arange(len(reached))
        node, offset = reached.copy(), walking // len(self.roots) * inputs.shape[1]
        while len(node):
            feature = self.feature[node]
            if (is_leaf := feature < 0).any():
                reached[walking[is_leaf]] = node[is_leaf]
                on = np.flatnonzero(~is_leaf)
                walking, node, offset, feature = walking[on], node[on], offset[on], feature[on]
            goes_left = inputs.take(offset + feature) <= self.threshold[node]
            node = np.where(goes_left, node + 1, np.maximum(self.right[node], node + 1))
        return reached


def _bounded(features: Features, bounds: Floats) -> Array:
    """Map each feature onto 0..1 and gaps just below, so that wild cells attract no splits."""
    low, high = bounds
    scaled = (features.values.clip(low, high) - low) / np.where(high > low, high - low, 1)
    return np.ascontiguousarray(np.nan_to_num(scaled, nan=-0.25), dtype=np.float32)


def _grow(examples: Examples, bounds: Floats, trees: int, side_by_side: bool) -> list[Any]:
    """scikit-learn's own forests swap the process's warning filters, which threads then lose."""
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    examples = examples[np.random.default_rng(0).permutation(len(examples))[:MAX_ROWS]]
    inputs = np.asfortranarray(_bounded(examples.features, bounds))
    width = inputs.shape[1]

    def grow(seed: int) -> Any:
        tree = (ExtraTreeClassifier if examples.n_classes else ExtraTreeRegressor)(
            min_samples_leaf=2 if examples.n_classes != 2 else 4,
            max_features=max(1, min(round(0.45 * width), round(2 * width**0.5))),
            random_state=seed,
        )
        return tree.fit(inputs, examples.y, examples.weights, check_input=False)

    seeds = np.random.RandomState(0).randint(2**31 - 1, size=trees).tolist()
    return in_parallel(grow, seeds) if side_by_side else list(map(grow, seeds))


def try_forest(examples: Examples, folds: Ints) -> Trial | None:
    if not examples.features.values.shape[1] or len(examples) < 4 * examples.n_classes:
        return None
    bounds = examples.features.usual_range()

    def predict(fold: Mask) -> Floats:
        forest = _grow(examples[~fold], bounds, TREES_A_FOLD, side_by_side=False)
        inputs = _bounded(examples.features[fold], bounds)
        mean: Any = sum(tree.tree_.predict(inputs) for tree in forest) / len(forest)
        if not examples.n_classes:
            return mean[:, 0]
        chances = np.zeros((len(inputs), examples.n_classes))
        chances[:, forest[0].classes_] = mean
        return chances

    def refit(more: Examples) -> Forest:
        return Forest.of(_grow(more, bounds, TREES, side_by_side=True), bounds, more.n_classes)

    held_out = assemble(folds, in_parallel(predict, each_fold(folds)))
    return Trial("a forest", held_out, refit, resolution=0.05)
