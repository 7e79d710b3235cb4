"""Every Python and `hardy` example in the README and the manual runs.

Each page gets the variables and files that its examples speak of, simulated. A folder with a hub
model's name stands in for that model, and networks train for a few steps only.
"""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn
import torch
import transformers as hf
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import hardy
from hardy import deep, online, risks, trees
from hardy.deep import _recipes, _training

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


def tables(rng, loans):
    people = {"sex": ["f", "m"], "race": ["White", "Other"], "branch": ["a", "b", "c"]}
    table = loans.with_columns(**{k: rng.choice(v, len(loans)) for k, v in people.items()})
    table.write_excel("loans.xlsx")
    for name in ("train", "new", "new_branch", "today"):
        table.write_csv(f"{name}.csv")
    table.drop("income").rename({"repaid": "income"}).write_csv("adult.csv")
    Path("my_models.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier\n"
        "def Classifier(depth): return DecisionTreeClassifier(max_depth=depth)\n"
    )
    X, y = table.drop("repaid", "loan_id"), table["repaid"]
    plain = trees.BoostedClassifier(n_estimators=5).fit(X, y)
    searched = {
        "grid": {"max_leaves": [4]},
        "held_out_predictions": np.where(X["income"] > 25_000, "no", y),
    }
    return {"X": X, "y": y, "X_new": X, "estimator": plain, **searched}


def numbers(rng, loans):
    tables(rng, loans)
    X = pl.DataFrame(rng.normal(size=(400, 12))).with_columns(
        sex=rng.integers(2, size=400), race=rng.integers(2, size=400)
    )
    y, sites = 1 * (X[:, 0] + rng.normal(size=400) > 0).to_numpy(), rng.integers(3, size=400)
    net, inputs = nn.Linear(3, 2), torch.randn(8, 3)
    return {
        **{"X": X.to_pandas(), "y": y, "X_new": X.to_pandas(), "X_deploy": X[:150].to_pandas()},
        **{"branches": sites, "sites": sites, "estimator": LogisticRegression()},
        **{
            "model": net,
            "inputs": inputs,
            "labels": torch.arange(8) % 2,
            "my_losses": torch.rand(8),
        },
        **{"outputs": net(inputs), "targets": torch.randn(8, 2), "group_numbers": torch.arange(8)},
    }


def measurements(rng, loans):
    X = rng.normal(size=(400, 12))
    return {"X": X, "y": X[:, 0] + rng.normal(size=400), "X_new": X + 1}


def streams(rng, loans):
    given = measurements(rng, loans)
    other = online.Bandit()
    other.learn(other.choose(contexts := rng.normal(size=(3, 2))), 1.0)
    entries = [(action, 1 / 3, contexts, np.arange(3)) for action in [0, 1, 2] * 20]
    stream = zip(given["X"], given["y"], strict=True)
    return given | {
        "entries": entries,
        "stream": stream,
        "other_bandit": other,
        "losses": [1, 2, 3] * 20,
    }


def pictures(rng, loans):
    images, labels = torch.rand(24, 3, 16, 16), torch.arange(24) % 2
    for number, image in enumerate((255 * images).byte().permute(0, 2, 3, 1).numpy()):
        for folder in (f"catalogue/{['cat', 'dog'][number % 2]}", "phone-photos", "new-photos"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(f"{folder}/{number}.png")
    return measurements(rng, loans) | {
        **{"y": np.arange(400) % 2, "images": images, "labels": labels, "deploy_images": images},
        "labelled_dataset": torch.utils.data.TensorDataset(images, labels),
        "unlabelled_dataset": torch.utils.data.TensorDataset(images),
        "my_module": deep.ConvEncoder(side=16, width=4),
    }


def checkpoints(rng, loans):
    config = hf.GPT2Config(
        vocab_size=9, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
    )
    for name in ("openai-community/gpt2", "tuned", "legal", "medical", "toxic"):
        hf.GPT2LMHeadModel(config).save_pretrained(name)
    made = {name: hf.GPT2LMHeadModel(config) for name in ("pretrained", "tuned")}
    classifier = hf.GPT2ForSequenceClassification(config)
    return made | {"classifier": classifier, "evaluate": lambda model: (0.9, 0.7)}


SETTINGS = {
    **dict.fromkeys(("shift", "risks"), numbers),
    **dict.fromkeys(("linear", "moments"), measurements),
    **dict.fromkeys(("deep", "tuning"), pictures),
    **{"online": streams, "merge": checkpoints},
}
USUAL = [hardy, sklearn, nn, Pipeline, StandardScaler, GridSearchCV, cross_val_score]
USUAL += [risks.ChiSquare, risks.GroupDRO, trees.BoostedClassifier]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, rng, loans, run, tiny_dual, tmp_path, monkeypatch):
    def briefly(model, objective, source, deploy=None, training=None):
        return _training.train(model, objective, source, deploy, replace(training, steps=4))

    monkeypatch.chdir(tmp_path)
    for home in (deep, _recipes):
        monkeypatch.setattr(home, "train", briefly)
    names = {item.__name__.rpartition(".")[2]: item for item in USUAL}
    names |= SETTINGS.get(page.stem, tables)(rng, loans)
    if "images" in names:
        for name in ("facebook/dinov2-small", "google/siglip-base-patch16-224"):
            tiny_dual(Path(name), "Siglip")
    with sklearn.config_context():
        for language, text in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(compile(text, page.name, "exec"), names)
            elif language == "toml":
                Path("study.toml").write_text(text)
            for line in re.findall(r"^hardy (?!.*HOST)(.*)", text, re.MULTILINE):
                result = run(*shlex.split(line, comments=True))
                assert result.exit_code in {0, 1 * ("--fail-on" in line)}, (line, result.output)
