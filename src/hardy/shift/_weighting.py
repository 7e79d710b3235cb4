"""Adapting by weights: on the rows, or on the classes."""

from dataclasses import replace

import numpy as np

from hardy.shift._discriminator import Discriminator
from hardy.shift._recipe import Recipe, Setting
from hardy.shift._shares import bbse, em_shares


def importance(setting: Setting) -> Recipe:
    """Weight each training row by how much likelier its inputs are in the deployment table."""
    sides, compared = setting.sides, np.ones(setting.sides.deploy.values.shape[1], dtype=bool)
    compared[list(sides.layout.clocks)] = False
    source = replace(sides.source, features=sides.source.features.only(compared))
    ratios = Discriminator.learn(source, sides.deploy[setting.probes[1]].only(compared)).weights()
    return sides.as_given("importance", weights=sides.source.weights * ratios)


def by_confusion(setting: Setting) -> Recipe:
    evidence = setting.evidence
    source, k = evidence.source, evidence.source.n_classes
    before, after = (chances.argmax(axis=1) for chances in evidence.classes.chances)
    joint = np.bincount(before * k + source.y, source.weights, k * k).reshape(k, k)
    ratios = bbse(joint / joint.sum(), np.bincount(after, minlength=k) / len(after))
    return setting.sides.as_given(
        "bbse", correction=evidence.classes.correction(ratios * evidence.classes.training)
    )


def by_likelihood(setting: Setting) -> Recipe:
    evidence = setting.evidence
    shares = em_shares(evidence.classes.chances[1], evidence.classes.training)
    return setting.sides.as_given("em", correction=evidence.classes.correction(shares))
