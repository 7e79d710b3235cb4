"""Fine-tuning, against scikit-learn's solver and the losses of Transformers' own models."""

import copy
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
import transformers as hf
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torch import nn

import hardy
from hardy import InputError
from hardy.deep import (
    AdaptedNetwork,
    Classifier,
    PretrainedEncoder,
    PromptedClassifier,
    Training,
    fine_tune,
    train,
)
from hardy.deep.losses import sigmoid_pairs, softmax_pairs
from hardy.deep.objectives import FLYP, L2SP, FineTune, Probe

CLASSES = ["blue", "green", "red"]
QUICK = Training(steps=30, batch_size=12, learning_rate=0.003, mixed_precision=False)


@pytest.fixture
def rows():
    torch.manual_seed(0)
    y = torch.arange(150) % 3
    return torch.randn(150, 4) + torch.eye(3, 4)[y], y


@pytest.fixture
def blank(rows):
    encoder = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Tanh())
    return Classifier.around(encoder, rows[0], 3).eval()


@pytest.fixture
def patches():
    torch.manual_seed(0)
    y = torch.arange(24) % 3
    return (0.3 * torch.rand(24, 3, 16, 16) + 0.7 * torch.eye(3)[2 - y, :, None, None]), y


@pytest.fixture(params=["CLIP", "Siglip"])
def dual(request, tmp_path, tiny_dual):
    """A tiny random model's folder, the model, and its tokens for 'a photo of CLASS'."""
    model, tokenizer = tiny_dual(folder := tmp_path / "dual", request.param)
    prompts = [f"a photo of {name}" for name in CLASSES]
    tokens = tokenizer(prompts, padding="max_length", max_length=8, return_tensors="pt").input_ids
    return str(folder), model, tokens


def distance(first, second):
    pairs = zip(first.parameters(), second.parameters(), strict=True)
    return float(sum((a.detach() - b.detach()).square().sum() for a, b in pairs)) ** 0.5


def test_a_probe_is_logistic_regression_and_leaves_the_encoder_alone(blank, rows):
    probed = fine_tune(blank, rows, "probe", QUICK)
    torch.testing.assert_close(
        probed.encoder.state_dict(), blank.encoder.state_dict(), rtol=0, atol=0
    )
    features = blank.features(rows[0]).double().numpy()
    features /= features.var(0).sum() ** 0.5
    oracle = LogisticRegression(C=1 / Probe().l2, tol=1e-9, solver="newton-cg").fit(
        features, rows[1]
    )
    np.testing.assert_allclose(probed.chances(rows[0]), oracle.predict_proba(features), atol=2e-3)


def test_a_probe_does_not_depend_on_the_features_units(rows):
    x, y = rows
    chances = [
        fine_tune(Classifier(nn.Identity(), 4, 3), (z, y), "probe", QUICK).chances(z)
        for z in (x, 1000 * x + 5000)
    ]
    torch.testing.assert_close(*chances, atol=1e-3, rtol=0)


def test_lp_ft_starts_from_the_probe_and_wise_goes_back_to_it(blank, rows):
    probed, tuned, half, none = (
        fine_tune(blank, rows, method, QUICK, wise=wise)
        for method, wise in (("probe", None), ("LP_FT", None), ("auto", None), ("lp-ft", 0))
    )
    assert distance(tuned, fine_tune(probed, rows, "fine-tune", QUICK)) == 0
    assert distance(none, probed) == 0
    for end in (probed, tuned):
        assert distance(half, end) == pytest.approx(distance(probed, tuned) / 2, rel=1e-3)


def test_l2_sp_runs_from_fine_tuning_to_probing(blank, rows):
    longer = replace(QUICK, steps=150, weight_decay=0)
    free, loose, tight = (fine_tune(blank, rows, L2SP(s, 0), longer) for s in (0, 0.1, 1e4))
    assert distance(free, fine_tune(blank, rows, FineTune(), longer)) < 1e-5
    moved = [distance(model.encoder, blank.encoder) for model in (free, loose, tight)]
    assert moved[0] > 1.2 * moved[1] > 100 * moved[2]
    assert distance(tight.head, blank.head) > 0.1


def test_l2_sp_stops_where_its_penalty_balances_the_loss(rows):
    model = Classifier(nn.Linear(4, 2), 2, 3)
    exact = replace(QUICK, steps=600, batch_size=None, learning_rate=0.05)
    tuned = fine_tune(model, rows, L2SP(0.3, 0.02), exact)
    nn.functional.cross_entropy(tuned(rows[0]), rows[1]).backward()
    pull = 2 * 0.3 * (model.encoder.weight - tuned.encoder.weight)
    torch.testing.assert_close(tuned.encoder.weight.grad, pull, atol=1e-3, rtol=0)
    torch.testing.assert_close(tuned.head.weight.grad, -0.04 * tuned.head.weight, atol=1e-3, rtol=0)


def test_the_head_can_learn_faster(blank, rows):
    one_step = replace(QUICK, steps=1, schedule="constant", weight_decay=0, head_rate=10)
    tuned = fine_tune(blank, rows, "fine-tune", one_step)
    for new, old, rate in (
        (tuned.head, blank.head, 0.03),
        (tuned.encoder[0], blank.encoder[0], 0.003),
    ):
        assert (new.weight - old.weight).abs().max().item() == pytest.approx(rate, rel=1e-3)


def test_a_pretrained_encoder_keeps_its_batch_statistics(patches):
    body = hf.ResNetModel(hf.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1]))
    encoder = PretrainedEncoder.around(body, {"size": 16, "pooled": True})
    tuned = fine_tune(Classifier.around(encoder, patches[0], 3), patches, "fine-tune", QUICK)
    assert all(map(torch.equal, tuned.encoder.buffers(), encoder.buffers()))
    assert distance(tuned.encoder, encoder) > 0


def test_one_template_gives_the_models_own_logits_and_loss(dual, patches):
    folder, whole, tokens = dual
    x, y = patches
    model = PromptedClassifier.load(CLASSES, folder, "a photo of {}")
    with torch.no_grad():
        own = whole(input_ids=tokens, pixel_values=2 * x - 1).logits_per_image
        torch.testing.assert_close(model(x), own, atol=1e-4, rtol=0)
        loss = whole(input_ids=tokens[y], pixel_values=2 * x - 1, return_loss=True).loss
    (first,) = train(model, FLYP(), patches, training=replace(QUICK, steps=1, batch_size=None))
    assert first == pytest.approx(float(loss), rel=1e-4)


def test_several_templates_give_their_mean_direction(dual):
    templates = ["a photo of {}", "a {} thing"]
    a, b, both = (
        PromptedClassifier.load(CLASSES, dual[0], given).head.weight
        for given in (*templates, templates)
    )
    torch.testing.assert_close(both, nn.functional.normalize(a + b) * a[0].norm())


@pytest.mark.parametrize("loss", [softmax_pairs, sigmoid_pairs])
def test_swapping_images_and_texts_leaves_the_loss(loss):
    logits = torch.randn(5, 5, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(loss(logits), loss(logits.T))


def test_flyp_moves_both_encoders_and_rebuilds_the_head(dual, patches):
    start = PromptedClassifier.load(CLASSES, dual[0])
    tuned = fine_tune(start, patches, "flyp", replace(QUICK, steps=80))
    assert (
        distance(tuned.prompts.body, start.prompts.body)
        > 0
        < distance(tuned.encoder, start.encoder)
    )
    assert torch.equal(tuned.chances(patches[0]).argmax(1), patches[1])
    assert distance(fine_tune(tuned, patches, "zero-shot"), tuned) == 0
    assert distance(fine_tune(start, patches, "zero-shot"), start) == 0


@pytest.mark.parametrize(
    "method", ["zero-shot", "flyp --wise 0.5", "probe+l2-sp", "auto --fine-tune"]
)
def test_adapt_tunes_stores_and_predicts(dual, patches, run, tmp_path, method):
    for number, (image, label) in enumerate(zip(*patches, strict=True)):
        (folder := tmp_path / "source" / CLASSES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 * image).byte().permute(1, 2, 0).numpy()).save(
            folder / f"{number}.png"
        )
    source, out = tmp_path / "source", tmp_path / "out"
    words = ["--encoder", dual[0], "--steps", "4", "--method", *method.split()]
    result = run("adapt", source, source, *words, "-o", out)
    assert result.exit_code == 0, result.output
    is_named = not method.startswith("auto")
    assert (json.loads((out / "report.json").read_text())["baseline"] == "Probe") == is_named
    assert ("linear probe" in (out / "report.html").read_text()) == is_named
    written = pl.read_csv(out / "predictions.csv").select(pl.col("^probability.*$"))
    model = hardy.load(out / "model.hardy")
    np.testing.assert_allclose(model.predict_proba(source), written, atol=1e-4)
    if not is_named:
        assert distance(model.network_.encoder[0], PretrainedEncoder.load(dual[0])) > 0
    if method == "zero-shot":
        untrained = PromptedClassifier.load(CLASSES, dual[0])
        assert distance(model.network_, untrained.without_text()) == 0


def test_your_own_encoder_can_be_tuned(blank, rows):
    before = copy.deepcopy(blank.encoder)
    model = AdaptedNetwork(blank.encoder, "lp-ft", steps=10).fit(*rows)
    assert model.report_.method == "Probe + FineTune"
    assert distance(model.network_.encoder, before) > 0 == distance(blank.encoder, before)
    assert model.score(*rows) > 0.55


def test_settings_that_cannot_work_are_refused(dual, patches, blank, rows, tmp_path):
    x, y = patches
    dual[1].vision_model.save_pretrained(tmp_path / "eyes")
    (tmp_path / "eyes/preprocessor_config.json").write_text('{"size": 16}')
    mistakes = {
        "y holds numbers": (dual[0], "zero-shot", {}),
        "needs {} where": (dual[0], "flyp", {"prompts": ["a photo"]}),
        "Only the methods": (dual[0], "lp-ft", {"prompts": ["a {}"]}),
        "not frozen": (dual[0], "flyp", {"frozen": True}),
        "from 0 to 1": (dual[0], "lp-ft", {"wise": 2}),
        "is untrained": ("small", "lp-ft", {}),
    }
    for message, (encoder, method, more) in mistakes.items():
        with pytest.raises(InputError, match=message):
            AdaptedNetwork(encoder, method, **more).fit(x, y)
    with pytest.raises(InputError, match="not a CLIP or SigLIP"):
        PromptedClassifier.load(CLASSES, str(tmp_path / "eyes"))
    with pytest.raises(InputError, match="need a PromptedClassifier"):
        fine_tune(blank, rows, "flyp")
