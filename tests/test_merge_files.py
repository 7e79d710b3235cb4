"""`hardy merge` on tiny Transformers models, whose results `from_pretrained` must load."""

import json
import subprocess
import sys
import tracemalloc

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models

from hardy import InputError
from hardy._progress import listening
from hardy.merge import Weights, average, interpolate

BERT = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
TOKENS = torch.tensor([[1, 2, 3]])


def gpt(seed, **changes):
    torch.manual_seed(seed)
    sizes = {"vocab_size": 20, "n_embd": 8, "n_layer": 2, "n_head": 2, "n_positions": 8}
    config = hf.GPT2Config(**sizes | changes, bos_token_id=0, eos_token_id=0)
    return hf.GPT2LMHeadModel(config).eval()


def tokenizer(*words):
    table = models.WordLevel({word: i for i, word in enumerate(words)}, words[0])
    return hf.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(table))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {name: gpt(seed) for seed, name in enumerate(["base", "a", "b"])}
    for name, model in made.items():
        model.save_pretrained(name, max_shard_size="3KB" if name == "a" else "1GB")
    tokenizer("x", "y").save_pretrained("base")
    return made


def loaded(folder, kind=hf.AutoModelForCausalLM):
    model, notes = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(notes.values())
    return model


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "shares"),
    [
        ("average base a b", (1 / 3, 1 / 3, 1 / 3)),
        ("average a base --weights 3,1", (0.25, 0.75, 0)),
        ("interpolate base/model.safetensors a --alpha 0.2", (0.8, 0.2, 0)),
        ("interpolate base a/model.safetensors.index.json", (0.5, 0.5, 0)),
        ("tasks base a b --scale 0.8", (-0.6, 0.8, 0.8)),
        ("tasks base --subtract a --scale 0.5", (1.5, -0.5, 0)),
        ("tasks base --add b --negate a --weights 1,0.5", (0.5, -0.5, 1)),
    ],
)
def test_each_command_writes_the_sum_with_its_tokenizer(saved, run, tmp_path, words, shares):
    before = contents(tmp_path)
    assert run("merge", *words.split(), "-o", "out").exit_code == 0
    model = loaded("out")
    for name, value in model.state_dict().items():
        terms = zip(shares, saved.values(), strict=True)
        torch.testing.assert_close(value, sum(s * m.state_dict()[name] for s, m in terms))
    assert model.lm_head.weight is model.transformer.wte.weight
    assert hf.AutoTokenizer.from_pretrained("out").get_vocab()["y"] == 1
    assert (tmp_path / "out/model.safetensors").exists() != words.startswith("average a")
    assert before.items() <= contents(tmp_path).items()


def test_types_are_kept_or_changed_as_asked(saved, run):
    saved["a"].bfloat16().save_pretrained("half")
    for words, dtype in (("", torch.bfloat16), ("--dtype float16", torch.float16)):
        run("merge", "average", "half", "b", *words.split(), "-o", "out")
        assert {t.dtype for t in load_file("out/model.safetensors").values()} == {dtype}
        assert loaded("out").dtype == dtype


def test_a_module_and_a_file_of_it_are_the_same_model(saved):
    interpolate(saved["a"], "b").save("out")
    in_memory = interpolate("a", "b").like(saved["base"]).module()
    assert torch.equal(loaded("out")(TOKENS).logits, in_memory(TOKENS).logits)
    assert "lm_head.weight" not in load_file("out/model.safetensors")


@pytest.mark.parametrize("order", [1, -1])
def test_an_older_checkpoint_matches_todays(saved, tmp_path, order):
    """As GPT-2's own: no prefix and a stored mask. Its tied weights are stored twice."""
    state = {k.removeprefix("transformer."): v.clone() for k, v in saved["b"].state_dict().items()}
    save_file(state | {"h.0.attn.bias": torch.ones(8, 8).tril()}, "b/model.safetensors")
    average(["b", "a"][::order]).save("out")
    wanted = average([saved["a"], saved["b"]]).module()
    result = hf.AutoModelForCausalLM.from_pretrained("out")
    torch.testing.assert_close(result.state_dict(), wanted.state_dict())


def test_the_advice_about_heads_works_as_given(saved, run):
    base = hf.BertForMaskedLM(hf.BertConfig(vocab_size=20, **BERT))
    tuned = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=20, num_labels=3, **BERT))
    base.save_pretrained("bert")
    tuned.save_pretrained("tuned")
    refusal = run("merge", "interpolate", "bert", "tuned", "-o", "out")
    assert refusal.exit_code == 2
    heads = refusal.output.split("--head ")[1].split()[0]
    assert run("merge", "interpolate", "bert", "tuned", "--head", heads, "-o", "out").exit_code == 0
    result = loaded("out", hf.AutoModelForSequenceClassification)
    assert torch.equal(result.classifier.weight, tuned.classifier.weight)
    ours, *ends = (m.bert.embeddings.word_embeddings.weight for m in (result, base, tuned))
    torch.testing.assert_close(ours, sum(ends) / 2)
    run("merge", "tasks", "bert", "tuned", "--head", heads, "--like", "bert", "-o", "out")
    loaded("out", hf.AutoModelForMaskedLM)


def test_heads_of_one_shape_for_different_classes_are_not_averaged(saved, run):
    for name, labels in (("mood", ["sad", "glad"]), ("spam", ["ham", "spam"])):
        config = hf.BertConfig(vocab_size=20, id2label=dict(enumerate(labels)), **BERT)
        hf.BertForSequenceClassification(config).save_pretrained(name)
    assert (
        "predicts 'ham' and 'spam'" in run("merge", "average", "mood", "spam", "-o", "out").output
    )


def damage(tmp_path):
    gpt(1, vocab_size=21).save_pretrained("longer")
    gpt(1, n_layer=3).save_pretrained("deeper")
    gpt(1, tie_word_embeddings=False).save_pretrained("untied")
    for name in ("respelt", "cut", "nan", "quantised", "pickled"):
        gpt(1).save_pretrained(name)
    tokenizer("y", "x").save_pretrained("respelt")
    (cut := tmp_path / "cut/model.safetensors").write_bytes(cut.read_bytes()[:-4])
    state = load_file("b/model.safetensors")
    save_file(
        state | {"transformer.wte.weight": torch.full((20, 8), torch.nan)}, "nan/model.safetensors"
    )
    (tmp_path / "quantised/config.json").write_text('{"quantization_config": {"bits": 4}}')
    (tmp_path / "pickled/model.safetensors").unlink()
    torch.save(state, "pickled/pytorch_model.bin")
    next((tmp_path / "a").glob("model-00002*")).unlink()
    index = {"weight_map": {"w": "../b/model.safetensors"}}
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/model.safetensors.index.json").write_text(json.dumps(index))


def test_bad_input_is_named_and_nothing_is_written(saved, run, tmp_path):
    damage(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    refusals = {
        "average base longer": "'transformer.wte.weight' is float32 of shape (20, 8) in 'base', "
        "but float32 of shape (21, 8) in 'longer'",
        "average base deeper": "Only models of one architecture",
        "average base untied": "'lm_head.weight' is in 'untied' but not in 'base'",
        "average base respelt": "Token 0 is 'x' in 'base', but 'y'",
        "average base cut": "not a whole safetensors file",
        "average base nan": "'transformer.wte.weight' is not finite",
        "average base quantised": "is quantised",
        "average base pickled": "never opened",
        "average base pickled/pytorch_model.bin": "never opened",
        "average base a": "which its folder lacks",
        "average base outside": "not an index of the shards beside it",
        "average base ./missing": "no file or folder",
        "average base b/missing": "no file or folder",
        "average base": "at least two",
        "average base b --weights 1": "--weights must be 2 numbers",
        "interpolate base b --alpha nan": "finite number",
        "tasks base": "--add or --subtract",
    }
    for words, message in refusals.items():
        result = run("merge", *words.split(), "-o", "out")
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert sorted(tmp_path.rglob("*")) == before


def test_only_an_earlier_merge_is_replaced(saved, run, tmp_path):
    (tmp_path / "out").mkdir()
    for first in ("a", "base"):
        assert run("merge", "average", first, "b", "-o", "out").exit_code == 0
    assert not list(tmp_path.glob("out/*index*")) + list(tmp_path.glob("out/model-*"))
    saved["b"].save_pretrained("out")
    before = contents(tmp_path)
    for folder in ("out", "a", "b", "b/config.json", "b/config.json/below"):
        assert run("merge", "average", "base", "b", "-o", folder).exit_code == 2
    assert contents(tmp_path) == before


def test_only_a_models_own_files_are_copied(saved, tmp_path):
    for name in ("notes.txt", "secrets.json", "training_args.bin"):
        (tmp_path / "base" / name).write_text("private")
    average(["base", "b"]).save("out")
    assert not any(b"private" in text for text in contents(tmp_path / "out").values())


def test_a_file_that_changes_after_opening_is_noticed(saved):
    before = Weights("b")
    saved["a"].save_pretrained("b")
    with pytest.raises(InputError, match="has changed"):
        (Weights("b") - before).state_dict()


def test_an_interrupt_leaves_the_earlier_merge(saved, tmp_path):
    average(["base", "b"]).save("out")
    before = contents(tmp_path)

    def interrupt(stage):
        if not stage.endswith(" 0.0%") and not stage.endswith(" 0%"):
            raise KeyboardInterrupt

    for folder in ("out", "new"):
        with listening(interrupt), pytest.raises(KeyboardInterrupt):
            average(["a", "b"]).save(folder)
    assert contents(tmp_path) == before


def test_a_kill_leaves_no_model_and_files_need_no_pytorch(saved, tmp_path):
    program = """
import os, sys
from hardy._progress import listening
from hardy.merge import average
with listening(lambda stage: " 0" in stage or os._exit(9 if "torch" not in sys.modules else 1)):
    average(["a", "b"]).save("out")
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert not (tmp_path / "out").exists()
    average(["a", "b"]).save("out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "base", "out"]


def test_memory_does_not_grow_with_the_tensors(tmp_path):
    for name in "ab":
        save_file({"w": torch.rand(2**23)}, tmp_path / f"{name}.safetensors")
    tracemalloc.start()
    average(sorted(tmp_path.iterdir())).save(tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23  # a quarter of the one tensor


def test_a_hub_name_is_fetched_without_its_pickles(saved, monkeypatch, tmp_path):
    asked = []

    def fetch(name, revision, allow_patterns):
        asked.append((name, revision, any("bin" in p or p == "*" for p in allow_patterns)))
        return str(tmp_path / "base")

    monkeypatch.setattr("huggingface_hub.snapshot_download", fetch)
    interpolate("maker/tiny@v2", "b", 0).save("out")
    assert asked == [("maker/tiny", "v2", False)]
    assert torch.equal(loaded("out")(TOKENS).logits, saved["base"](TOKENS).logits)
