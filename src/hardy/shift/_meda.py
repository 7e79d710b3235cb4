"""Manifold embedded distribution alignment (Wang et al., 2018), as a way of guessing labels.

A kernel ridge classifier is fitted to the training labels, while its scores are made smooth over
neighbouring rows of both tables, and alike in the two tables' means, overall and in each guessed
class. The departures from the paper: principal axes of the pooled rows stand in for its geodesic
flow; the two kinds of alignment weigh the same; and since they are of low rank, one factorisation
serves every round.
"""

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.preprocessing import normalize

from hardy._types import Array, Floats, Ints
from hardy.shift._recipe import Recipe, Setting
from hardy.shift._subspaces import DIMENSIONS, Embedding, mean_gaps

MAX_ROWS = 1500  # of each table, in the kernel; the others are labelled from these
ROUNDS, NEIGHBOURS = 8, 10
ALIGNMENT, SMOOTHNESS, RIDGE = 10.0, 0.3, 0.1
CHUNK_ROWS = 5000


def meda(setting: Setting, embedded: Array | None = None) -> Recipe:
    sides, rows = setting.sides, embed(setting) if embedded is None else embedded
    labels = _labels(rows, sides.source.y, sides.source.n_classes, setting.rng)
    return sides.with_guesses("meda", np.arange(len(labels)), labels)


def embed(setting: Setting) -> Array:
    """Return the pooled rows on their principal axes; of unit length, if the table is wide."""
    sides = setting.sides
    embedding = Embedding.learn(sides.pooled, max(DIMENSIONS, 2 * sides.source.n_classes))
    rows = embedding(sides.pooled).astype(np.float32)
    return normalize(rows) if embedding.is_wide else rows


def _labels(rows: Array, y: Ints, k: int, rng: np.random.Generator) -> Ints:
    """Label the rows that follow the first `len(y)`."""
    others = rows[len(y) :]
    here, there = (rng.permutation(n)[:MAX_ROWS] for n in (len(y), len(others)))
    basis, y = np.vstack([rows[here], others[there]]), y[here]
    distances = euclidean_distances(basis, squared=True)
    gamma, is_source = 1 / (distances.mean() or 1), np.arange(len(basis)) < len(y)
    kernel = np.exp(-gamma * distances)
    system = SMOOTHNESS * _laplacian(distances, kernel) @ kernel + is_source[:, None] * kernel
    system[np.diag_indices(len(basis))] += RIDGE
    factor = linalg.lu_factor(system, overwrite_a=True, check_finite=False)

    def solve(sides: Floats) -> Array:
        return linalg.lu_solve(factor, sides.astype(np.float32), check_finite=False)

    coef = unaligned = solve(np.vstack([np.eye(k)[y] - 1 / k, np.zeros((len(there), k))]))
    for _ in range(ROUNDS):
        gaps = mean_gaps(y, (kernel[len(y) :] @ coef).argmax(axis=1), len(there), k)
        gaps[:, 0] *= k**0.5
        gaps = (gaps * np.sqrt(ALIGNMENT / np.linalg.norm(gaps.T @ gaps))).astype(np.float32)
        solved, seen = solve(gaps), gaps.T @ kernel
        inner = np.eye(gaps.shape[1], dtype=np.float32) + seen @ solved
        coef = unaligned - solved @ np.linalg.solve(inner, seen @ unaligned)  # by Woodbury
    chunks = np.array_split(others, len(others) // CHUNK_ROWS + 1)
    return np.concatenate([(rbf_kernel(c, basis, gamma) @ coef).argmax(axis=1) for c in chunks])


def _laplacian(distances: Array, kernel: Array) -> sparse.csr_array:
    n, count = len(distances), min(NEIGHBOURS + 1, len(distances))
    near = np.argpartition(distances, count - 1, axis=1)[:, :count]
    strengths = np.take_along_axis(kernel, near, axis=1) * (near != np.arange(n)[:, None])
    links = sparse.csr_array((strengths.ravel(), near.ravel(), count * np.arange(n + 1)), (n, n))
    links = links.maximum(links.T)
    scale = sparse.diags_array((links.sum(axis=1) + 1e-12) ** -0.5)
    return (sparse.eye_array(n) - scale @ links @ scale).astype(np.float32)
