"""A table's inputs as numbers: what `tables` makes and the numerical code takes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from hardy._types import Array, Floats, Ints


@dataclass(frozen=True)
class Features:
    values: Floats  # (rows, features): numbers and category codes, NaN where missing
    categorical: tuple[int, ...] = ()  # the features of `values` that are codes
    terms: Any = None  # free text as a CSR matrix of TF-IDF weights, if there is any

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> Self:
        terms = None if self.terms is None else self.terms[rows]
        return replace(self, values=self.values[rows], terms=terms)

    def stacked(self) -> Any:
        """Return values and terms side by side; sparse if there are terms."""
        if self.terms is None:
            return self.values
        return sparse.hstack([sparse.csr_matrix(self.values), self.terms], format="csr")

    def without(self, features: Ints) -> Self:
        """Blank out some of the stacked features, leaving the others in their places."""
        width = self.values.shape[1]
        values, terms = self.values.copy(), self.terms
        values[:, features[features < width]] = 0
        if terms is not None:
            kept = ~np.isin(np.arange(terms.shape[1]) + width, features)
            terms = terms @ sparse.diags(kept.astype(float))
        return replace(self, values=values, terms=terms)
