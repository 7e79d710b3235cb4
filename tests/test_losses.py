import math

import numpy as np
import pytest
import torch
from scipy import spatial
from torch import nn
from torch.nn import functional

from hardy.deep import losses
from hardy.deep.connectivity import augmentation_graph, spectral_features


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_reversal_changes_only_the_gradient():
    x = torch.randn(5, requires_grad=True)
    reversed_ = losses.reverse_gradient(x, 0.3)
    assert torch.equal(reversed_, x)
    reversed_.sin().sum().backward()
    assert torch.allclose(x.grad, -0.3 * x.cos())


def test_mmd_with_a_linear_kernel_is_the_gap_between_means():
    a, b = torch.randn(7, 3), torch.randn(11, 3) + 1
    gap = (a.mean(0) - b.mean(0)).square().sum()
    assert losses.mmd(a, b, lambda rows: rows @ rows.T) == pytest.approx(gap.item(), rel=1e-5)


def test_mmd_matches_the_sum_over_pairs_in_any_unit():
    a, b = torch.randn(7, 3).double(), 2 * torch.randn(11, 3).double()
    squares = spatial.distance.cdist(*[torch.cat([a, b])] * 2, "sqeuclidean")
    kernel = np.mean([np.exp(-squares / squares.mean() / w) for w in losses.BANDWIDTHS], axis=0)
    expected = kernel[:7, :7].mean() + kernel[7:, 7:].mean() - 2 * kernel[:7, 7:].mean()
    assert losses.mmd(1e3 * a + 5, 1e3 * b + 5) == pytest.approx(expected)
    assert losses.mmd(a, a) == pytest.approx(0, abs=1e-12)


def test_gradient_penalty_of_a_linear_critic():
    penalty = losses.gradient_penalty(lambda z: z @ torch.tensor([3.0, 4.0]), *torch.randn(2, 9, 2))
    assert penalty.item() == pytest.approx(16)


def test_irm_penalty_is_the_squared_slope_in_a_scale():
    assert losses.irm_penalty(torch.tensor([2.0, -1]), torch.ones(2)) == pytest.approx(
        0.0607, abs=1e-4
    )
    logits, y, scale = torch.randn(8, 3), torch.arange(8) % 3, torch.ones((), requires_grad=True)
    slopes = [
        torch.autograd.grad(functional.cross_entropy(scale * logits[rows], y[rows]), scale)[0]
        for rows in (np.s_[:], np.s_[::2], np.s_[1::2])
    ]
    assert losses.irm_penalty(logits, y) == pytest.approx(slopes[0].item() ** 2, rel=1e-4)
    assert losses.irm_penalty(logits, y, True) == pytest.approx(
        float(slopes[1] * slopes[2]), rel=1e-4
    )


def test_the_adversarial_offset_beats_random_ones():
    model, x = nn.Sequential(nn.Linear(10, 16), nn.Tanh(), nn.Linear(16, 3)), torch.randn(50, 10)
    logits = model(x).detach()
    random = model(x + 0.5 * functional.normalize(torch.randn_like(x))).log_softmax(1)
    chance = functional.kl_div(random, logits.softmax(1), reduction="batchmean")
    assert losses.vat_loss(model, x, logits, 0.5).mean() > 3 * chance
    assert torch.allclose(
        losses.adversarial_offset(model, x, logits.softmax(1), 0.5).norm(dim=1), torch.tensor(0.5)
    )


def test_the_committee_picks_its_last_view_on_the_winning_side():
    views = torch.tensor([[[1.0, 0], [1, 0]], [[2, 0], [0, 3]], [[0, 4], [0, 5]]])
    expected = [losses.entropy(views[1, 0]).item(), -losses.entropy(views[2, 1]).item()]
    assert losses.committee_entropy(torch.tensor([0, 0]), views).tolist() == pytest.approx(expected)


def test_contrastive_losses_of_identical_embeddings():
    same = torch.ones(6, 4)
    assert losses.nt_xent(same, same) == pytest.approx(math.log(11))
    assert losses.info_nce(same, same, torch.ones(20, 4)) == pytest.approx(math.log(21))
    assert losses.info_nce(same, same) == pytest.approx(math.log(6))
    assert losses.swav_loss(same, same) == pytest.approx(math.log(4))


def test_nt_xent_matches_a_loop():
    z = functional.normalize(torch.randn(8, 3))
    scores = (z @ z.T / 0.5).exp()
    terms = [-(scores[i, (i + 4) % 8] / (scores[i].sum() - scores[i, i])).log() for i in range(8)]
    assert losses.nt_xent(3 * z[:4], z[4:], 0.5) == pytest.approx(np.mean(terms), rel=1e-5)


def test_sinkhorn_codes_use_the_prototypes_equally():
    codes = losses.sinkhorn(0.1 * torch.randn(400, 8) + torch.linspace(0, 0.5, 8))
    assert torch.allclose(codes.sum(1), torch.ones(400))
    assert torch.allclose(codes.mean(0), torch.tensor(1 / 8), atol=0.01)


def test_descending_the_spectral_loss_finds_the_exact_features(rng):
    graph = augmentation_graph(rng.dirichlet(np.full(6, 0.2), 5), [1, 2, 3, 2, 1])
    exact, pairs = spectral_features(graph, 3), torch.tensor(graph).flatten()
    features = (0.3 * torch.randn(6, 3)).requires_grad_()
    optimiser = torch.optim.Adam([features], 0.05)
    for step in range(900):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 900) ** 2
        drawn = pairs.multinomial(300, replacement=True)
        optimiser.zero_grad()
        losses.spectral_loss(features[drawn // 6], features[drawn % 6]).backward()
        optimiser.step()
    gap = (features @ features.T).detach().numpy() - exact @ exact.T
    assert graph.sum(axis=1) @ gap**2 @ graph.sum(axis=1) < 0.01
