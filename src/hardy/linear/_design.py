"""Features as a design matrix: bounded, standardised, with indicators for gaps and categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hardy._features import Features
from hardy._types import Array, Floats, Ints

MAX_INDICATORS = 300
BLOCK = 2**17  # cells at a time, which then stay in the cache


@dataclass(frozen=True)
class Design:
    numeric: Ints
    bounds: Floats  # (2, numeric): a wild cell counts as no more than an extreme one
    centre: Floats
    scale: Floats
    indicated: Ints  # the feature of each indicator
    level: Floats  # the code that each indicator marks; -1 for a gap
    share: Floats

    @classmethod
    def learn(cls, features: Features) -> Self:
        values = features.values
        numeric = np.setdiff1d(np.arange(values.shape[1]), features.categorical)
        bounds = features.usual_range()[:, numeric]
        bounded = np.ma.masked_invalid(values[:, numeric].clip(*bounds))
        centre, scale = bounded.mean(axis=0).filled(0), bounded.std(axis=0).filled(0)

        found = [(n, j, -1.0) for j, n in enumerate(np.isnan(values).sum(axis=0))]
        for j in features.categorical:
            counts = np.bincount(values[~np.isnan(values[:, j]), j].astype(int))
            found += [(n, j, float(code)) for code, n in enumerate(counts)]
        common = sorted((item for item in found if item[0] > 1), reverse=True)[:MAX_INDICATORS]
        counts, indicated, level = np.array(common).reshape(-1, 3).T
        scale = np.where(scale > 0, scale, 1)
        return cls(
            numeric, bounds, centre, scale, indicated.astype(int), level, counts / len(values)
        )

    def __call__(self, features: Features) -> Array:
        width = len(self.numeric)
        matrix = np.empty((len(features), width + len(self.level)), np.float32)
        step = BLOCK // (matrix.shape[1] + 1) + 1
        for at in range(0, len(matrix), step):
            values, block = features.values[at : at + step], matrix[at : at + step]
            numbers = (values[:, self.numeric].clip(*self.bounds) - self.centre) / self.scale
            block[:, :width] = np.where(np.isnan(numbers), 0, numbers)
            if len(self.level):
                marks = np.where(np.isnan(values), -1, values)[:, self.indicated] == self.level
                block[:, width:] = marks - self.share
        return matrix
