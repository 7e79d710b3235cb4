import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
import torch
import transformers
from PIL import Image
from sklearn.base import clone
from torch import nn
from torch.utils.data import TensorDataset

import hardy
from hardy import InputError
from hardy.deep import AdaptedNetwork, ImageFolder, PretrainedEncoder, _images, _recipes
from hardy.deep._images import read_image
from hardy.deep._outcome import Scores
from hardy.deep._verdict import Showing, expected_accuracy, harm
from hardy.deep.objectives import SourceOnly

CLASSES = ("=bars", "posts")
QUICK = ("--steps", "40", "--side", "16")


def stripes(rng, label, is_dark=False):
    side = rng.integers(20, 40)
    wave = np.sin(np.linspace(0, 12, side) + rng.uniform(0, 6))[:, None] * np.ones(side)
    grey = 127 + 100 * (wave.T if label == "posts" else wave) + rng.normal(0, 8, (side, side))
    return Image.fromarray((grey.clip(0, 255) / (1 + is_dark)).astype(np.uint8))


@pytest.fixture
def folders(rng, tmp_path):
    (tmp_path / "night").mkdir()
    for number, label in enumerate(CLASSES):
        for name in ("day", "few"):
            (tmp_path / name / label).mkdir(parents=True)
        for i in range(20):
            stripes(rng, label).save(tmp_path / "day" / label / f"{i}.png")
            stripes(rng, label, True).save(tmp_path / "night" / f"{number}-{i:02}.JPG", "JPEG")
            if i < 4:
                stripes(rng, label, True).save(tmp_path / "few" / label / f"{i}.png")
    return tmp_path / "day", tmp_path / "night"


@pytest.fixture
def tiny_model(tmp_path):
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=16,
        patch_size=16,
        initializer_range=0.5,
    )
    torch.manual_seed(0)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path / "vit")
    (tmp_path / "vit" / "preprocessor_config.json").write_text(
        json.dumps({"size": 16, "image_mean": [0.4] * 3, "image_std": [0.2] * 3})
    )
    return tmp_path / "vit"


def test_every_way_of_saving_an_image_reads_the_same(tmp_path):
    grey = np.linspace(0, 255, 24 * 32).reshape(24, 32).round().astype(np.uint8)
    plain, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    ink = Image.fromarray(np.dstack([0 * grey] * 3 + [255 - grey]))
    plain.save(tmp_path / "plain.png")
    plain.convert("RGB").resize((320, 96)).save(tmp_path / "large.webp", lossless=True)
    plain.convert("P").save(tmp_path / "palette.gif")
    plain.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=98)
    plain.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=turned, quality=98)
    plain.save(tmp_path / "misnamed.jpg", "BMP")
    ink.save(tmp_path / "alpha.png")
    ink.convert("LA").save(tmp_path / "grey alpha.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey.astype(np.float32) / 255).save(tmp_path / "float.tif")
    expected = read_image(tmp_path / "plain.png", 16).astype(int)
    for path in tmp_path.iterdir():
        assert np.abs(read_image(path, 16) - expected).max() <= 3, path.name


@pytest.mark.parametrize("held_bytes", [0, 2**30])
def test_unusable_files_are_listed_and_skipped(folders, monkeypatch, held_bytes):
    monkeypatch.setattr(_images, "MAX_HELD_BYTES", held_bytes)
    monkeypatch.setattr(_images, "MAX_PIXELS", 10_000)
    day = folders[0]
    whole = (day / "posts/0.png").read_bytes()
    for name, content in {
        "posts/cut.png": whole[:90],
        "posts/empty.jpg": b"",
        "notes.txt": b"hi",
        "loose.png": whole,
        ".DS_Store": b"x",
    }.items():
        (day / name).write_bytes(content)
    Image.new("L", (200, 200)).save(day / "posts/huge.png")
    images, labels = ImageFolder.read(day, 16).labelled()
    assert set(images.skipped) == {
        "posts/cut.png",
        "posts/empty.jpg",
        "posts/huge.png",
        "notes.txt",
        "loose.png",
    }
    assert labels == [label for label in CLASSES for _ in range(20)]
    assert np.array_equal(images[39], read_image(day / images.files[39], 16))


def test_a_folder_of_splits_is_not_taken_for_classes(folders, tmp_path):
    (tmp_path / "all").mkdir()
    folders[0].rename(tmp_path / "all/Train")
    (tmp_path / "few").rename(tmp_path / "all/val")
    with pytest.raises(InputError, match="splits, not classes"):
        AdaptedNetwork().fit(tmp_path / "all")


def test_adapt_then_predict(run, folders, tmp_path):
    (folders[1] / "<b>.png").write_text("not an image")
    if sys.platform == "linux":
        (folders[1] / "1-19.JPG").rename(folders[1] / os.fsdecode(b"z\xe9.jpg"))
    out = tmp_path / "out"
    result = run("adapt", *folders, "-o", out, *QUICK, "--labelled", tmp_path / "few")
    assert result.exit_code == 0 and "of the 8 images that you labelled" in result.output
    assert {path.name for path in out.iterdir()} == {
        "model.hardy",
        "predictions.csv",
        "report.html",
        "report.json",
    }
    predictions = pl.read_csv(out / "predictions.csv")
    assert predictions["prediction"].to_list() == ["'=bars"] * 20 + ["posts"] * 20
    report = json.loads((out / "report.json").read_text())
    assert (
        "skipped-files" in [finding["kind"] for finding in report["findings"]]
        and report["rows"] == 40
    )
    assert "<b>.png" not in (out / "report.html").read_text()

    result = run("predict", out / "model.hardy", folders[1], "-o", tmp_path / "again.csv")
    assert "Skipped '<b>.png'" in result.output
    assert pl.read_csv(tmp_path / "again.csv").equals(predictions)


def test_a_pretrained_encoder_is_stored_whole_and_ranks_views(run, folders, tmp_path, tiny_model):
    out = tmp_path / "out"
    result = run("adapt", *folders, "-o", out, "--encoder", tiny_model, "--rank")
    assert "frozen pretrained features" in result.output and "own guesses for 40" in result.output
    tiny_model.rename(tmp_path / "gone")
    stored = hardy.load(out / "model.hardy").predict_proba(folders[1])
    assert np.allclose(
        stored[:, 1], pl.read_csv(out / "predictions.csv")["probability_posts"], atol=1e-6
    )


def test_a_pretrained_encoder_gives_the_model_s_own_features(tiny_model):
    x, encoder = torch.rand(3, 3, 16, 16), PretrainedEncoder.load(str(tiny_model))
    body = transformers.ViTForImageClassification.from_pretrained(tiny_model).vit
    assert torch.allclose(encoder(x), body((x - 0.4) / 0.2).last_hidden_state[:, 0], atol=1e-4)


def test_fine_tuning_moves_the_encoder_and_freezing_does_not(folders, tiny_model):
    encoder = PretrainedEncoder.load(str(tiny_model))
    for frozen in (True, False):
        network = (
            AdaptedNetwork(encoder, frozen=frozen, steps=4)
            .fit(folders[0], X_deploy=folders[1])
            .network_
        )
        assert torch.equal(next(network.parameters()), next(encoder.parameters())) == frozen


def test_more_folders_reach_the_stages_that_use_them(run, folders, tmp_path, monkeypatch):
    seen, train = [], _recipes.train
    monkeypatch.setattr(
        _recipes,
        "train",
        lambda *a: seen.append((len(a[2].domains.unique()), len(a[3]))) or train(*a),
    )
    more = (
        "--method",
        "SimCLR + mdan",
        "--unlabelled",
        tmp_path / "few",
        "--also-source",
        tmp_path / "few",
    )
    assert run("adapt", *folders, "-o", tmp_path / "out", "--steps", "3", *more).exit_code == 0
    assert seen[:2] == [(2, 48), (2, 40)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("night", "day", "-o", "out"), "a subfolder of images for each class"),
        (("day", "absent", "-o", "out"), "not a folder"),
        (("day", "night", "-o", "night/out"), "among the images"),
        (("day", "night", "-o", "out", "--method", "dan"), "no method 'dan'"),
        (("day", "night", "-o", "out", "--method", "irm"), "two domains"),
        (("day", "night", "-o", "out", "--encoder", "./day"), "could not be loaded"),
        (("day", "night", "-o", "out", "--labelled", "."), "among the images"),
        (("day", "night", "-o", "out", "--unlabelled", "few"), "Only pre-training"),
        (
            ("day", "night", "-o", "out", "--labelled", "night"),
            "a subfolder of images for each class",
        ),
    ],
)
def test_mistakes_get_one_line_before_any_training(
    run, folders, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    result = run("adapt", *arguments)
    assert result.exit_code == 2 and message in result.output and not (tmp_path / "out").exists()


def test_a_killed_run_resumes_to_the_same_model(run, folders, tmp_path):
    arguments = ["adapt", *folders, "--steps", "60", "--side", "16", "-o"]
    threads = f"import torch; torch.set_num_threads({torch.get_num_threads()})"
    program = f"{threads}; from hardy.cli import app; app()"
    process = subprocess.Popen([sys.executable, "-c", program, *arguments, tmp_path / "killed"])
    while not list((tmp_path / "killed").glob("*/*.checkpoint")) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    for name in ("killed", "whole"):
        run(*arguments, tmp_path / name)
    assert (tmp_path / "killed/model.hardy").read_bytes() == (
        tmp_path / "whole/model.hardy"
    ).read_bytes()


class Saboteur(SourceOnly):
    def forward(self, model, batch):
        return nn.functional.cross_entropy(model(batch.x), 1 - batch.y)


@pytest.mark.parametrize(("method", "falls_back"), [("auto", True), ("self-training", False)])
def test_only_the_default_falls_back_from_harm(rng, monkeypatch, method, falls_back):
    monkeypatch.setitem(_recipes.STAGES, "self-training", Saboteur)
    X = rng.standard_normal((400, 2))
    y = np.where(X[:, 0] > 0, "right", "left")
    model = clone(AdaptedNetwork(method=method, steps=60)).fit(X, y, X_deploy=X)
    assert (model.score(X, y) > 0.9) == falls_back != model.report_.is_adapted
    assert model.report_.findings[0].kind == "adaptation-harm"


def test_the_plain_model_is_kept_if_adapting_changes_nothing(rng):
    X = rng.standard_normal((200, 2)) + np.repeat([[0], [9]], 100, axis=0)
    report = AdaptedNetwork(steps=60).fit(X, np.arange(200) // 100, X_deploy=X).report_
    assert not report.is_adapted and not report.changed and not report.findings


def test_any_module_and_dataset_will_do(tmp_path):
    x = torch.randn(200, 4)
    encoder, y = nn.Linear(4, 3), 7 * (x[:, 0] > 0)
    before = encoder.weight.clone()
    model = AdaptedNetwork(encoder, steps=200, learning_rate=0.02).fit(
        TensorDataset(x, y), X_deploy=TensorDataset(x + 0.1)
    )
    assert model.score(x, y) > 0.9 and torch.equal(encoder.weight, before)
    with pytest.raises(InputError, match="cannot store a Linear"):
        hardy.save(model, tmp_path / "model.hardy")
    with pytest.raises(InputError, match="learned inputs of shape"):
        model.predict(x[:, :3])


def showing(rng, gap, flipped=0.0):
    """An exact model of two Gaussian classes, whose gap in deployment is given."""
    y = np.arange(4000) % 2
    held, away = (4 * (size * (y - 0.5) + rng.standard_normal(4000)) for size in (4, gap))
    away *= np.where(rng.random(4000) < flipped, -1, 1)
    return Showing(y, *(np.c_[1 / (1 + np.exp(s)), 1 / (1 + np.exp(-s))] for s in (held, away)))


def test_overturning_sure_predictions_is_a_sign_of_harm():
    plain, alike, flipped = (
        showing(np.random.default_rng(0), 3, share) for share in (0, 0.02, 0.45)
    )
    assert harm(plain, alike) is None and "overturned" in harm(plain, flipped)


def test_the_expected_accuracy_falls_with_the_true_one(rng):
    for gap, truth in ((4, 0.977), (3, 0.933), (2, 0.841)):
        model = showing(rng, gap)
        _, low, high = expected_accuracy(model, model)
        assert low <= truth <= high < low + 0.35


def test_models_that_predict_alike_get_the_same_guess():
    sure, unsure = Scores(1, 0.99, 0.97, 1, [3]), Scores(1, 0.8, 0.6, 0.9, [3])
    assert unsure.near(sure, changed=0) == sure
    assert unsure.near(sure, changed=0.1).expected == pytest.approx(0.89)
    assert unsure.near(sure, changed=0.5) == unsure
