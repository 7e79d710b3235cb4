import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from hardy.cli import app

WORDS = ["?", "a", "photo", "of", "thing", "blue", "green", "red", "end"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def loans():
    """A small table with every kind of column, whose target follows from three of them."""
    rng = np.random.default_rng(0)
    n = 400
    income = rng.lognormal(10, 0.5, n).round(2)
    region = rng.choice(["north", "south", "east"], n)
    owner = rng.random(n) < 0.4
    score = 4 * (np.log(income) - 10) + 2 * (region == "north") + owner - 1
    return pl.DataFrame(
        {
            "loan_id": [f"L{i:04}" for i in range(n)],
            "income": income,
            "region": region,
            "owner": owner,
            "age": pl.Series(rng.integers(20, 70, n)).scatter([3, 50], None),
            "repaid": np.where(score + 0.5 * rng.logistic(size=n) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def run():
    """Run the command line, letting any exception other than an exit reach the test."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, loans, run):
    """A folder with `loans.csv` and the outputs of `hardy fit` on it."""
    folder = tmp_path_factory.mktemp("fitted")
    loans.write_csv(folder / "loans.csv")
    result = run("fit", folder / "loans.csv", "--target", "repaid", "-o", folder)
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def found():
    return lambda report, kind: [finding for finding in report.findings if finding.kind == kind]


@pytest.fixture(scope="session")
def tiny_dual():
    """Save a tiny random CLIP or Siglip model, and return it with its tokenizer."""
    import torch
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    def save(folder, kind):
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
        sizes |= {"num_attention_heads": 2}
        ends = {"bos_token_id": 0, "pad_token_id": len(WORDS) - 1, "eos_token_id": len(WORDS) - 1}
        config = getattr(hf, f"{kind}Config")(
            text_config=sizes | ends | {"vocab_size": len(WORDS), "max_position_embeddings": 8},
            vision_config=sizes | {"image_size": 16, "patch_size": 8},
            projection_dim=12,
        )
        torch.manual_seed(0)
        model = getattr(hf, f"{kind}Model")(config).eval()
        if kind == "Siglip":
            model.logit_scale.data[:], model.logit_bias.data[:] = 2, -3
        model.save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(json.dumps({"size": 16}))
        words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "?"))
        words.pre_tokenizer = pre_tokenizers.Whitespace()
        words.post_processor = processors.TemplateProcessing(
            "$A end", None, [("end", len(WORDS) - 1)]
        )
        tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="end")
        tokenizer.save_pretrained(folder)
        return model, tokenizer

    return save
