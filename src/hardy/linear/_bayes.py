"""Complement naive Bayes on free text (Rennie et al., 2003).

It counts terms instead of fitting the labels, so it does not chase the wrong ones, and it learns
words that merely travel with the keywords that a labelling rule looked for.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from hardy._features import Examples, Features
from hardy._trials import Trial, cross_predict
from hardy._types import Floats, Ints


@dataclass(frozen=True)
class NaiveBayes:
    coef: Floats  # (terms, classes)

    def predict(self, features: Features) -> Floats:
        return special.softmax(features.terms @ self.coef, axis=1)


def _fit(examples: Examples) -> NaiveBayes:
    counts = examples.features.terms.T @ (examples.outcomes() * examples.weights[:, None])
    elsewhere = counts.sum(axis=1, keepdims=True) - counts + 1
    return NaiveBayes(-np.log(elsewhere / elsewhere.sum(axis=0)))


def try_bayes(examples: Examples, folds: Ints) -> Trial | None:
    terms = examples.features.terms
    if terms is None or not examples.n_classes or terms.min() < 0:
        return None
    return Trial("naive Bayes", cross_predict(_fit, examples, folds), _fit)
