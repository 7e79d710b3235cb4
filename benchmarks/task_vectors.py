"""Task arithmetic on a small text model: adding, negating and analogy.

python benchmarks/task_vectors.py DATA_FOLDER [adding negating analogy]

docs/benchmarks-tuning.md says where the data is published. Each task's head is made from prompts
and never trained. Scales are chosen on validation rows, and scored on other rows.
"""

import copy
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from pathlib import Path
from statistics import mean

import polars as pl
import torch
from rivals import run_parts
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from hardy.deep import Classifier, Training, train
from hardy.deep.losses import softmax_pairs
from hardy.deep.objectives import Batch, Objective, SourceOnly
from hardy.merge import Weights

MODEL, WIDTH, TOKENS, SHARPNESS = "sentence-transformers/all-MiniLM-L6-v2", 384, 40, 20
VALIDATION, TEST = 200, 500
TRAINING = Training(steps=200, batch_size=32, learning_rate=1e-4, weight_decay=0)
SENTIMENT = ["This is terrible, I hated it.", "This is wonderful, I loved it."]
TASKS = ("polarity", "product", "site", "hausa", "yoruba")
Rows = tuple[Tensor, Tensor]


class Sentences(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(MODEL, add_pooling_layer=False)

    def forward(self, tokens: Tensor) -> Tensor:
        is_word = tokens > 0
        hidden = self.body(input_ids=tokens, attention_mask=is_word).last_hidden_state
        return functional.normalize((hidden * is_word[..., None]).sum(1))


@dataclass(eq=False)
class Halves(Objective):
    """Learns a domain without labels: a review's title and first words belong with the next."""

    uses_deploy = False

    def forward(self, model: Classifier, batch: Batch) -> Tensor:
        first, second = map(model.encode, batch.x.chunk(2, dim=1))
        return softmax_pairs(SHARPNESS * first @ second.T)


@cache
def base() -> tuple[Sentences, Weights]:
    return (encoder := Sentences().eval()), Weights(encoder)


def tokenised(texts: list[str]) -> Tensor:
    settings = {"padding": "max_length", "max_length": TOKENS, "truncation": True}
    return AutoTokenizer.from_pretrained(MODEL)(texts, return_tensors="pt", **settings).input_ids


@dataclass(frozen=True, eq=False)
class Task:
    prompts: Tensor
    train: Rows
    validation: Rows
    test: Rows

    def classifier(self, encoder: nn.Module) -> Classifier:
        model = Classifier(encoder, WIDTH, len(self.prompts))
        model.head.load_state_dict({"weight": self.prompts, "bias": 0 * model.head.bias})
        model.head.requires_grad_(False)
        return model

    def accuracy(self, encoder: nn.Module, rows: Rows) -> float:
        model = self.classifier(encoder)
        model.precision = torch.bfloat16
        return 100 * float((model.chances(rows[0]).argmax(1) == rows[1]).float().mean())


def table_of(folder: Path, name: str) -> tuple[pl.DataFrame, list[str]]:
    """Return the texts with their classes, and a prompt for each class."""
    if name == "polarity":
        return pl.read_parquet(folder / "noisy_sentiment_polarity.parquet"), SENTIMENT
    if name in ("hausa", "yoruba"):
        news = pl.read_parquet(folder / f"noisy_{name}_news.parquet")
        return news, [f"News about {c}." for c in news.unique("y").sort("y")["class_name"]]
    by_domain = {"y": pl.col("domain").rank("dense").cast(int) - 1}
    if name == "site":
        things = ("a mobile phone", "a movie", "a restaurant")
        sentences = pl.read_parquet(folder / "sentiment_sentences.parquet")
        return sentences.with_columns(**by_domain), [f"A review of {t}." for t in things]
    reviews = pl.read_parquet(folder / "amazon_reviews.parquet")
    reviews = reviews.with_columns(text=pl.col("title") + ". " + pl.col("text"))
    if name == "product":
        things = ("a book", "a DVD", "an electronic device", "a kitchen appliance")
        return reviews.with_columns(**by_domain), [f"A review of {t}." for t in things]
    return reviews.filter(domain=name), SENTIMENT


@cache
def task(folder: Path, name: str) -> Task:
    table, prompts = table_of(folder, name)
    table = table.unique("text", keep="first", maintain_order=True)
    table = table.sample(fraction=1, shuffle=True, seed=0)
    x, y = tokenised(table["text"].to_list()), torch.tensor(table["y"].to_list())
    cuts = [VALIDATION, VALIDATION + TEST]
    validation, test, rest = zip(x.tensor_split(cuts), y.tensor_split(cuts), strict=True)
    with torch.no_grad():
        return Task(SHARPNESS * base()[0](tokenised(prompts)), rest, validation, test)


@cache
def vector(folder: Path, name: str, objective: type[Objective] = SourceOnly) -> Weights:
    model = task(folder, name).classifier(copy.deepcopy(base()[0]))
    train(model, objective(), task(folder, name).train, training=TRAINING)
    return Weights(model.encoder) - base()[1]


def scores(folder: Path, change: Weights, names: tuple[str, ...], split: str) -> list[float]:
    encoder, tasks = (base()[1] + change).module(), [task(folder, name) for name in names]
    return [each.accuracy(encoder, getattr(each, split)) for each in tasks]


@cache
def alone(folder: Path, name: str, scale: float, split: str = "test") -> float:
    return scores(folder, scale * vector(folder, name), (name,), split)[0]


def kept(folder: Path, names: tuple[str, ...], scale: float, split: str) -> list[float]:
    """Return each task's accuracy under the sum, as a percentage of its own tuned accuracy."""
    together = scores(folder, scale * sum(vector(folder, n) for n in names), names, split)
    return [100 * a / alone(folder, n, 1, split) for a, n in zip(together, names, strict=True)]


def adding(folder: Path) -> None:
    for name in TASKS:
        print(f"{name}: base {alone(folder, name, 0):.1f}, tuned {alone(folder, name, 1):.1f}")
    for size in range(2, len(TASKS) + 1):
        shares = []
        scales = (0.6, 0.8, 1.0) if size == 2 else (0.4, 0.55, 0.7)
        for names in combinations(TASKS, size):
            scale = max(scales, key=lambda s: mean(kept(folder, names, s, "validation")))
            shares += (each := kept(folder, names, scale, "test"))
            print(f"  {'+'.join(names)} at {scale}:", *(f"{s:.1f}" for s in each), flush=True)
        print(
            f"{size} vectors keep {mean(shares):.1f}% on average, and at least {min(shares):.1f}%"
        )


def negating(folder: Path) -> None:
    for names in (("product", "polarity"), ("site", "polarity"), ("polarity", "product")):
        tried = {
            scale / 10: scores(folder, -scale / 10 * vector(folder, names[0]), names, "validation")
            for scale in range(11)
        }
        allowed = [s for s in tried if tried[s][1] >= 0.95 * tried[0][1]]
        chance = 100 / len(task(folder, names[0]).prompts)
        # Below chance a model still knows the task, and only answers the wrong way round.
        scale = min(allowed, key=lambda s: abs(tried[s][0] - chance))
        forgotten, control = scores(folder, -scale * vector(folder, names[0]), names, "test")
        before = [alone(folder, name, 0) for name in names]
        print(
            f"-{scale} x {names[0]}: {before[0]:.1f} to {forgotten:.1f} (chance {chance:.0f}); "
            f"{names[1]} {before[1]:.1f} to {control:.1f} ({control / before[1]:.0%})",
            flush=True,
        )


def analogy(folder: Path) -> None:
    for home, away in (("books", "kitchen"), ("kitchen", "books")):
        labelled = vector(folder, home)
        move = vector(folder, away, Halves) - vector(folder, home, Halves)
        print(f"{away}: base {alone(folder, away, 0):.1f}, tuned {alone(folder, away, 1):.1f}")
        for name, moves in ((f"{home} alone", [0]), ("analogy", [0.15, 0.3, 0.6])):
            mixes = {(a, b): a * labelled + b * move for a, b in product((0.7, 1.0), moves)}
            best = max(mixes, key=lambda k: scores(folder, mixes[k], (away,), "validation"))
            print(f"  {name} at {best}: {scores(folder, mixes[best], (away,), 'test')[0]:.1f}")


if __name__ == "__main__":
    run_parts(__doc__, adding, negating, analogy)
