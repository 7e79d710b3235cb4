import copy
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

from hardy import InputError
from hardy._progress import listening
from hardy.deep import (
    Augment,
    Classifier,
    MLPEncoder,
    Perturb,
    Training,
    _checkpoints,
    self_train_gradually,
    train,
)
from hardy.deep import objectives as each
from hardy.deep._data import Data
from hardy.deep._descent import one_thread
from hardy.deep._recipes import STAGES
from hardy.deep.connectivity import CANDIDATES
from hardy.deep.losses import entropy


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    with one_thread():
        yield


def network(columns=2, classes=2):
    return Classifier(MLPEncoder(columns, (32, 16)), 16, classes)


def trained(objective, source, deploy=None, steps=300, model=None, **settings):
    model = model or network(source[0].shape[1])
    train(model, objective, source, deploy, Training(steps, mixed_precision=False, **settings))
    return model


def accuracy(model, x, y):
    return (model.chances(x).argmax(1) == y).float().mean().item()


def batch_of(source, deploy=None, augment=None, step=9):
    pool = None if deploy is None else Data.of(deploy)
    return each.Batch(
        Data.of(source), pool, torch.arange(len(pool or ())), augment, step, 10, "cpu"
    )


def shortcut(n=600):
    """Both columns tell the class in the source. In deployment, the second is stuck far away."""
    y = torch.arange(n) % 2
    x = (2 * y[:, None] - 1) * torch.tensor([1.0, 1.0]) + 0.25 * torch.randn(n, 2)
    return (x, y), torch.stack([x[:, 0], 3 + 0.25 * torch.randn(n)], 1)


@pytest.mark.parametrize(
    "objective",
    [each.DANN(), each.MMD(3), each.Wasserstein(0.5), each.MDAN(1.0), each.VADA(1.0)],
    ids=repr,
)
def test_aligning_features_removes_a_shortcut(objective):
    source, deploy = shortcut()
    assert accuracy(trained(each.SourceOnly(), source), deploy, source[1]) < 0.6
    assert accuracy(trained(objective, source, deploy, 500), deploy, source[1]) > 0.9


def test_weighing_classes_finds_their_shares():
    (x, y), _ = shortcut(1000)
    kept, weighted = (y == 0) | (torch.arange(1000) % 18 == 1), each.DANN(10, weigh_classes=True)
    assert accuracy(trained(weighted, (x, y), x[kept]), x[kept], y[kept]) > 0.97
    assert weighted.ratios.tolist() == pytest.approx([1.8, 0.2], abs=0.1)


def test_mdan_with_one_source_is_dann():
    source, deploy = shortcut(20)
    model, dann, mdan = network(), each.DANN(), each.MDAN(1.0)
    for objective in (dann, mdan):
        torch.manual_seed(0)
        objective.prepare(model, Data.of(source), Data.of(deploy))
    slopes = [
        torch.autograd.grad(o(model, batch_of(source, deploy)), model.encoder.layers[0].weight)[0]
        for o in (dann, mdan)
    ]
    assert torch.allclose(*slopes, atol=1e-6)


@pytest.mark.parametrize("shift", [2.0, -2.0])
def test_the_critic_measures_a_shift(shift):
    objective, x = each.Wasserstein(critic_steps=300), torch.randn(200, 1)
    objective.prepare(Classifier(nn.Identity(), 1, 2), None, None)
    assert 1.9 < objective.distance(x, x + shift) < 2.5


def slanted(n=600):
    """The classes stay apart in deployment, but the source's boundary cuts into one."""
    y = torch.arange(n) % 2
    x = torch.stack([2 * (2.0 * y - 1), torch.zeros(n)], 1) + 0.4 * torch.randn(n, 2)
    return (x, y), x + torch.tensor([1.7, 4.0])


@pytest.mark.parametrize(
    "objective",
    [each.SelfTraining(), each.SENTRY(), each.Clusters(), each.DIRTT(0.3, 0.3)],
    ids=repr,
)
def test_guesses_move_the_boundary_into_the_gap(objective):
    source, deploy = slanted()
    model = Classifier(nn.Identity(), 2, 2)
    model.head.load_state_dict(
        {"weight": torch.tensor([[-2.0, 0], [2, 0]]), "bias": torch.zeros(2)}
    )
    assert accuracy(model, deploy, source[1]) < 0.94
    trained(objective, source, deploy, model=model, augment=Perturb(0, 0.4), learning_rate=0.02)
    assert accuracy(model, deploy, source[1]) > 0.985


def test_sentry_raises_the_entropy_of_an_inconsistent_input():
    model, objective, x = (
        Classifier(nn.Identity(), 2, 2),
        each.SENTRY(diversity=0),
        torch.tensor([[0.0, 1]]),
    )
    model.head.load_state_dict(
        {"weight": torch.tensor([[0.0, 1], [0, -1]]), "bias": torch.zeros(2)}
    )
    source = (torch.zeros(2, 2), torch.arange(2))
    objective.prepare(model, Data.of(source), Data.of(x))
    before = entropy(model(-x))
    objective(model, batch_of(source, x, torch.neg)).backward()
    torch.optim.SGD([model.head.weight], 0.1).step()
    assert entropy(model(-x)) > before


@pytest.mark.parametrize("name", ["swav", "simclr", "moco", "moco-v3", "spectral"])
def test_pretraining_ignores_what_views_change(name):
    y = torch.arange(400) % 16
    x = torch.cat([torch.eye(16)[y], torch.randn(400, 4)], 1)

    def views(rows):
        return torch.cat(
            [rows[:, :16] + 0.05 * torch.randn(len(rows), 16), torch.randn(len(rows), 4)], 1
        )

    def nearest_agrees():
        features = model.features(x)
        return (
            (y[torch.cdist(features, features).fill_diagonal_(1e9).argmin(1)] == y).float().mean()
        )

    model = network(20, 4)
    head = model.head.weight.clone()
    assert nearest_agrees() < 0.5
    trained(STAGES[name](), x[:200], x[200:], 250, model, augment=views)
    assert nearest_agrees() > 0.9 and torch.equal(model.head.weight, head)


def test_self_supervision_trains_the_encoder_on_deployment_images_but_not_the_head():
    model, objective = Classifier(nn.Sequential(nn.Flatten(), nn.Linear(16, 5)), 5, 2), each.UDASS()
    source = (torch.rand(8, 1, 4, 4), torch.arange(8) % 2)
    objective.prepare(model, Data.of(source), None)
    for step in range(3):
        weights = [model.encoder[1].weight, model.head.weight]
        first, second = (
            torch.autograd.grad(
                objective(model, batch_of(source, torch.rand(8, 1, 4, 4), step=step)), weights
            )
            for _ in range(2)
        )
        assert not torch.allclose(first[0], second[0]) and torch.allclose(first[1], second[1])


def spurious(flips, n=3000):
    """The first column is right 75% of the time everywhere, and the second as the domain has it."""
    y, domains = torch.randint(2, (n * len(flips),)), torch.arange(len(flips)).repeat_interleave(n)
    wrong = torch.rand(len(y), 2) < torch.stack(
        [torch.full_like(y, 1) / 4, torch.tensor(flips)[domains]], 1
    )
    return 2.0 * (y[:, None] ^ wrong) - 1, y, domains


@pytest.mark.parametrize(
    "objective",
    [each.IRM(1e4), each.IRM(1e4, bottleneck=10), each.VREx(1e4), each.ConditionalInvariance(300)],
    ids=repr,
)
def test_invariance_drops_a_spurious_column(objective):
    source, test = spurious([0.25, 0.05]), spurious([0.9])[:2]
    settings = {"batch_size": None, "learning_rate": 0.02, "weight_decay": 0}
    assert (
        accuracy(
            trained(
                each.SourceOnly(), source, None, 100, Classifier(nn.Identity(), 2, 2), **settings
            ),
            *test,
        )
        < 0.2
    )
    assert (
        accuracy(
            trained(objective, source, None, 400, Classifier(nn.Linear(2, 2), 2, 2), **settings),
            *test,
        )
        > 0.7
    )


@pytest.mark.parametrize("column", [0, 1])
def test_conditional_information_matches_the_table(column):
    x, y, domains = spurious([0.4, 0.05], 5000)
    source, objective = (
        (x[:, column, None], y, domains),
        each.ConditionalInvariance(0, bottleneck=0),
    )
    model = trained(
        objective,
        source,
        None,
        200,
        Classifier(nn.Identity(), 1, 2),
        batch_size=None,
        learning_rate=0.05,
        weight_decay=0,
    )
    blind, informed = objective.information(model, source[0], batch_of(source))
    nats = [-p * np.log(p) - (1 - p) * np.log(1 - p) for p in (0.225, 0.4, 0.05)]
    assert (blind - informed).item() == pytest.approx(
        column * (nats[0] - np.mean(nats[1:])), abs=0.012
    )


def test_gradual_self_training_tracks_a_turn_that_direct_cannot():
    y = torch.arange(300) % 2

    def turned(degrees):
        angle = np.radians(degrees)
        return (2 * y[:, None] - 1) * torch.tensor(
            [np.cos(angle), np.sin(angle)]
        ).float() + 0.15 * torch.randn(300, 2)

    start = trained(each.SourceOnly(), (turned(0), y), steps=100)
    for path, is_right in ((range(15, 121, 15), True), ([120] * 8, False)):
        self_train_gradually(
            model := copy.deepcopy(start),
            map(turned, path),
            Training(40, learning_rate=0.02, mixed_precision=False),
        )
        assert (accuracy(model, turned(120), y) > 0.95) == is_right


def images():
    y = torch.arange(24) % 3
    return (torch.rand(24, 3, 8, 8), y, torch.arange(24) // 12), torch.rand(16, 3, 8, 8)


def convolutional():
    torch.manual_seed(1)
    return Classifier(nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.BatchNorm2d(4), nn.ReLU()), 16, 3)


def same(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.mark.parametrize("name", sorted(STAGES.keys() - {"probe", "zero-shot", "flyp"}))
def test_an_interrupted_run_resumes_to_the_same_weights(name, tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoints, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(_checkpoints, "WORK_PER_SAVING", 0)
    (source, deploy), told = images(), []

    def run(folder, listener=told.append):
        with listening(listener):
            settings = {"batch_size": 8, "augment": Augment(), "checkpoints": folder}
            return trained(STAGES[name](), source, deploy, 32, convolutional(), **settings)

    def interrupt(stage):
        if "step 31" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, interrupt)
    resumed = run(tmp_path)
    assert "step 31" in told[0] and same(resumed, run(None))


def test_a_checkpoint_of_other_data_is_not_used(tmp_path):
    (source, _), (other, _) = images(), images()
    first, second = (
        trained(each.SourceOnly(), s, None, 3, convolutional(), checkpoints=tmp_path)
        for s in (source, other)
    )
    assert not same(first, second)


@pytest.mark.parametrize("name", sorted(STAGES.keys() - {"zero-shot", "flyp"}))
def test_datasets_work_and_deployment_classes_are_never_read(name):
    source, deploy = images()
    forms = [
        (source, deploy),
        (TensorDataset(*source), TensorDataset(deploy, torch.randint(3, (16,)))),
    ]
    models = [
        trained(STAGES[name](), *form, 4, convolutional(), augment=Augment()) for form in forms
    ]
    assert same(*models)


def test_training_leaves_the_global_generator_alone():
    (source, deploy), model = images(), convolutional()
    before = torch.get_rng_state()
    train(model, each.DANN(), source, deploy, Training(3, augment=Augment()))
    assert torch.equal(torch.get_rng_state(), before) and not model.training


def test_unusable_inputs_are_refused():
    (x, y, _), deploy = images()
    for objective, source, others, message in [
        (each.DANN(), (x, y), None, "needs deployment inputs"),
        (each.DANN(), (x, y), deploy[:, :2], "but deployment inputs"),
        (each.DANN(), x, deploy, "needs classes"),
        (each.DANN(), (x, y + 1), deploy, "head has 3 classes"),
        (each.DANN(), (x * np.nan, y), deploy, "finite"),
        (each.IRM(), (x, y), None, "two domains"),
        (each.SimCLR(), x, deploy, "needs an augment"),
    ]:
        with pytest.raises(InputError, match=message):
            train(convolutional(), objective, source, others)


def test_views_differ_by_image_and_stay_in_range():
    x = torch.rand(1, 3, 20, 28).expand(64, -1, -1, -1)
    assert torch.allclose(CANDIDATES["none"](x), x, atol=1e-6)
    views = Augment()(x)
    assert views.min() >= 0 and views.max() <= 1 and len(views.sum((1, 2, 3)).unique()) == 64
    only = dict.fromkeys(vars(Augment()), 0)
    assert torch.allclose(Augment(**only | {"mirror": 1})(x), x.flip(3), atol=1e-5)
    assert torch.allclose(Augment(**only | {"invert": 1})(x), 1 - x, atol=1e-6)
    assert Augment()(x[:, :1]).shape == (64, 1, 20, 28)


def test_two_processes_agree_and_average_their_gradients(tmp_path):
    script = """
    import os, sys, torch
    from hardy.deep import Classifier, Training, train
    from hardy.deep.objectives import DANN, SourceOnly

    rank = int(os.environ["RANK"])
    torch.manual_seed(rank)
    encoder = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.BatchNorm1d(8))
    x, y, model = torch.eye(2), torch.arange(2), Classifier(encoder, 8, 2)
    train(model, DANN(), (x, y), x + 1, Training(20, checkpoints=sys.argv[1]))
    # Each process sees one class, so only shared gradients can teach both.
    apart, own = Classifier(torch.nn.Identity(), 2, 2), slice(rank, rank + 1)
    train(apart, SourceOnly(), (x[own], y[own]), training=Training(100, learning_rate=0.1))
    torch.save((model.state_dict(), apart.chances(x)), f"{sys.argv[1]}/{rank}.pt")
    """
    (tmp_path / "run.py").write_text(textwrap.dedent(script))
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    subprocess.run(
        [sys.executable, *launch, tmp_path / "run.py", tmp_path], check=True, timeout=120
    )
    (first, chances), (second, _) = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert all(map(torch.equal, first.values(), second.values()))
    assert chances.diagonal().min() > 0.9
