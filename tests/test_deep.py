import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

import hardy
from hardy.deep import MLPClassifier, MLPRegressor, RiskLoss
from hardy.risks import ChiSquare, CVaR, GroupDRO, LossVariance, Trimmed

RISKS = [CVaR(0.7), ChiSquare(0.2), ChiSquare(penalty=1), LossVariance(0.5), Trimmed(CVaR(), 0.05)]


@pytest.mark.parametrize("risk", RISKS, ids=repr)
def test_the_gradient_is_that_of_the_value(risk, rng):
    logits = torch.tensor(rng.normal(size=(23, 3)), requires_grad=True)
    labels = torch.tensor(rng.integers(0, 3, 23))
    assert torch.autograd.gradcheck(lambda z: RiskLoss(risk)(z, labels), [logits])


@pytest.mark.parametrize(
    ("loss", "shape", "target"),
    [
        (nn.CrossEntropyLoss(), (8, 3), lambda: torch.randint(3, (8,))),
        (nn.CrossEntropyLoss(ignore_index=0), (8, 3, 5), lambda: torch.randint(3, (8, 5))),
        (nn.BCEWithLogitsLoss(), (8, 2), lambda: torch.rand(8, 2)),
        (nn.MSELoss(), (8,), lambda: torch.rand(8)),
    ],
)
def test_the_average_is_pytorchs_own_loss(loss, shape, target):
    torch.manual_seed(0)
    outputs, targets = torch.randn(shape), target()
    torch.testing.assert_close(RiskLoss(None, loss)(outputs, targets), loss(outputs, targets))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("risk", [CVaR(0.001), ChiSquare(500), Trimmed(ChiSquare(500), 0.001)])
def test_a_tail_smaller_than_one_row_has_a_sound_gradient(dtype, risk):
    losses = torch.arange(1.0, 11, dtype=dtype, requires_grad=True)
    (value := RiskLoss(risk).reduce(losses)).backward()
    assert value.item() == pytest.approx(10)
    assert losses.grad.tolist() == pytest.approx([0] * 9 + [1])


def test_group_weights_outlive_batches_and_checkpoints():
    def weights(criterion, losses, groups):
        losses = torch.tensor(losses, requires_grad=True)
        criterion.reduce(losses, torch.tensor(groups)).backward()
        return losses.grad.numpy()

    criterion = RiskLoss(GroupDRO(0.1))
    assert_allclose(weights(criterion, [1.0, 2.0], [0, 7]), [0.47502, 0.52498], atol=1e-5)
    assert_allclose(weights(criterion, [9.0], [0]), [1])  # the absent group loses nothing
    weights(criterion.eval(), [50.0, 0.0], [0, 7])
    restored = RiskLoss(GroupDRO(0.1))
    restored.load_state_dict(criterion.state_dict())
    assert_allclose(weights(restored, [1.0, 1.0], [7, 0]), [0.52498, 0.47502], atol=1e-5)


def test_an_overflow_reaches_the_caller():
    assert RiskLoss(CVaR()).reduce(torch.tensor([1.0, torch.inf])).isinf()


def test_misuse_is_named():
    with pytest.raises(hardy.InputError, match="reduction='none'"):
        RiskLoss(CVaR(), nn.functional.mse_loss)(torch.ones(3), torch.ones(3))
    with pytest.raises(hardy.InputError, match="whole numbers"):
        RiskLoss(GroupDRO()).reduce(torch.ones(2), ["a", "b"])


@pytest.mark.parametrize("risk", [None, GroupDRO(), *RISKS], ids=repr)
@pytest.mark.parametrize("classes", [0, 3])
def test_the_network_learns_under_every_risk(rng, risk, classes):
    X = rng.normal(size=(900, 3))
    y = np.abs(X).argmax(axis=1) if classes else 100 * np.abs(X[:, 0])
    model = (MLPClassifier if classes else MLPRegressor)(risk, learning_rate=0.01, epochs=40)
    assert model.fit(X[:600], y[:600], subgroups=X[:600, 2] > 0).score(X[600:], y[600:]) > 0.85


def test_group_dro_lifts_the_worst_group(rng):
    X = rng.normal(size=(4000, 2))
    y = X[:, 0] + rng.normal(size=4000) > 1.8
    recalls = [
        MLPClassifier(r).fit(X, y, subgroups=y).predict(X[y]).mean() for r in (None, GroupDRO())
    ]
    assert recalls[1] > recalls[0] + 0.3


def test_text_and_categories_are_learned_and_stored(tmp_path, rng):
    mood, shop = rng.choice(["good", "bad"], 400), rng.choice(["a", "b"], 400)
    text = [f"it was {m} on day{rng.integers(40)} for me{rng.integers(40)}" for m in mood]
    X, y = pl.DataFrame({"text": text, "shop": shop}), (mood == "good") ^ (shop == "a")
    before = torch.get_rng_state()
    model = MLPClassifier().fit(X, y)
    assert torch.equal(torch.get_rng_state(), before)
    assert model.score(X, y) > 0.95
    hardy.save(model, tmp_path / "m.hardy")
    assert_array_equal(hardy.load(tmp_path / "m.hardy").predict_proba(X), model.predict_proba(X))


def test_the_table_path_leaves_torch_alone_and_its_absence_is_explained():
    code = """
import sys, hardy, hardy.jobs.examine, hardy.jobs.predict, hardy.study
print("torch" in sys.modules)
sys.modules["torch"] = None
try: import hardy.deep
except ImportError as error: print(error)
"""
    told = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert told == ["False", 'hardy.deep needs torch; install it with `pip install "hardy[deep]"`.']
