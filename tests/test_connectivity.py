import numpy as np
import pytest
import torch
from scipy import stats

from hardy import InputError
from hardy.deep.connectivity import (
    Connectivity,
    block_model,
    fit_accuracy,
    measure_connectivity,
    probe,
    rank_augmentations,
    spectral_features,
)


def test_four_nodes_have_the_known_eigenvalues():
    features = spectral_features(block_model(0.6, 0.2, 0.15, 0.05).edges, 4)
    assert np.mean(features**2, axis=0) == pytest.approx([1, 0.6, 0.5, 0.3])


@pytest.mark.parametrize(
    ("chances", "expected"), [((0.6, 0.3, 0.3, 0.05), 1), ((0.6, 0.05, 0.3, 0.2), 0)]
)
def test_a_sampled_graph_transfers_or_swaps(chances, expected):
    assert block_model(*chances, classes=3, size=100).transfer() == expected


def test_the_condition_is_sufficient(rng):
    for _ in range(100):
        gamma, *middle, rho = np.sort(rng.random(4))
        classes, domains = rng.integers(2, 5, 2)
        assert (
            block_model(
                rho, *rng.permutation(middle), gamma, classes=classes, domains=domains
            ).transfer()
            == 1
        )


def cells(class_gap, domain_gap, n=1000):
    """Gaussian cells: the class moves the first column, and the domain the second."""
    torch.manual_seed(0)
    y = torch.arange(n) % 2
    return [
        (
            torch.stack([class_gap * y, torch.full((n,), domain_gap * side)], 1)
            + 0.01 * torch.randn(n, 2),
            y,
        )
        for side in (0, 1)
    ]


def noisy(*sizes):
    return lambda rows: rows + torch.tensor(sizes) * torch.randn_like(rows)


@pytest.mark.parametrize(("class_gap", "domain_gap"), [(2.0, 1.0), (1.0, 0.0)])
def test_connectivity_is_the_bayes_error(class_gap, domain_gap):
    measured = measure_connectivity(*cells(class_gap, domain_gap), noisy(1.0, 1.0), steps=200)
    exact = stats.norm.sf(np.array([domain_gap, class_gap, np.hypot(class_gap, domain_gap)]) / 2)
    assert [measured.alpha, measured.beta, measured.gamma] == pytest.approx(exact, abs=0.03)
    assert measured.transfers or not domain_gap


def test_the_ranking_prefers_views_that_blur_the_domain():
    source, (x, y) = cells(1.0, 1.0, 200)
    candidates = {
        "none": None,
        "classes": noisy(2.0, 0),
        "domains": noisy(0, 2.0),
        "both": noisy(9.0, 9.0),
    }
    guessed = rank_augmentations(source, x, candidates, guesses=y, steps=100)
    given = rank_augmentations(source, (x[:20], y[:20]), candidates, steps=100)
    assert guessed.best == given.best == "domains"
    assert "own guesses" in guessed.basis and "labels given for 20" in given.basis
    with pytest.raises(InputError, match="two classes"):
        measure_connectivity(source, (x[::2], y[::2] + 2), None, steps=1)


def test_planted_exponents_are_recovered(rng):
    measured = [Connectivity(*rng.uniform(0.05, 0.3, 3)) for _ in range(12)]
    exact = np.array(
        [0.3 * (c.alpha / c.gamma) ** 0.5 * (c.beta / c.gamma) ** 0.2 for c in measured]
    )
    fit = fit_accuracy(measured, exact)
    assert (fit.scale, fit.across_domains, fit.across_classes, fit.r2) == pytest.approx(
        (0.3, 0.5, 0.2, 1)
    )

    seen = exact * rng.lognormal(0, 0.2, 12)
    left_out = [
        fit_accuracy(measured[:i] + measured[i + 1 :], np.delete(seen, i)).predict(measured[i])
        for i in range(12)
    ]
    expected = 1 - np.mean(np.log(seen / left_out) ** 2) / np.log(seen).var()
    assert fit_accuracy(measured, seen).left_out_r2 == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_probes_find_planted_directions(rng, classes):
    y = np.arange(1200) % classes
    source, deploy, turned = (
        4 * np.eye(10)[y + at] + rng.standard_normal((1200, 10)) for at in (0, 0, 4)
    )
    deploy[:, 9] += 2
    aligned = probe(source, y, deploy, y)
    assert aligned.source_deploy > 0.95 and aligned.source_domain < 0.15
    assert (
        aligned.domain_error == pytest.approx(stats.norm.sf(1), abs=0.03)
        and aligned.class_error < 0.01
    )
    assert abs(probe(source, y, turned, y).source_deploy) < 0.15
