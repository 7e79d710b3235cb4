"""`hardy merge` beside mergekit, each as a whole process.

python benchmarks/merging.py WORK_FOLDER [--mergekit PATH_TO_mergekit-yaml]

The checkpoints are GPT-2's, and two copies with a little noise; the large ones have ten times as
many weights, at random. They need 27 GB of disk. Install mergekit in an environment of its own.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from statistics import median

import torch
from rivals import measured
from safetensors import safe_open
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

GPT2 = "openai-community/gpt2"
REPEATS = {"gpt2": 3, "tenfold": 1}


def make(folder: Path, size: str) -> list[str]:
    paths = [folder / f"{size}-{name}" for name in ("base", "a", "b")]
    if not paths[-1].exists():
        torch.manual_seed(0)
        large = GPT2Config(n_embd=1536, n_layer=41, n_head=24)
        is_large = size == "tenfold"
        model = GPT2LMHeadModel(large) if is_large else AutoModelForCausalLM.from_pretrained(GPT2)
        model.requires_grad_(False)
        for path in paths:
            model.save_pretrained(path, max_shard_size="2GB")
            AutoTokenizer.from_pretrained(GPT2).save_pretrained(path)
            for parameter in model.parameters():
                parameter += 0.01 * torch.randn_like(parameter)
    return list(map(str, paths))


def largest_gap(ours: Path, theirs: Path) -> float:
    """As a multiple of the type's rounding at each tensor's largest value."""
    sides = []
    for folder in (ours, theirs):
        files = [safe_open(path, "pt") for path in folder.glob("*.safetensors")]
        sides.append(
            {k.removeprefix("transformer."): (f, k) for f in files for k in f.offset_keys()}
        )
    gap = 0.0
    for name in sides[0]:
        a, b = (file.get_tensor(key) for file, key in (side[name] for side in sides))
        rounding = torch.finfo(a.dtype).eps * float(a.abs().max())
        gap = max(gap, float((a.float() - b.float()).abs().max()) / rounding)
    return gap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mergekit", default=shutil.which("mergekit-yaml"))
    parser.add_argument("--sizes", nargs="*", default=list(REPEATS))
    given = parser.parse_args()
    ours, theirs, recipe = (given.folder / name for name in ("ours", "theirs", "recipe.yml"))
    for size in given.sizes:
        base, a, b = make(given.folder, size)
        models = [{"model": m, "parameters": {"weight": w}} for m, w in ((a, 0.3), (b, 0.7))]
        merges = {
            "linear": (["average", a, b], {}),
            "task_arithmetic": (["tasks", base, a, b], {"base_model": base}),
        }
        for method, (arguments, settings) in merges.items():
            recipe.write_text(json.dumps({"merge_method": method, "models": models, **settings}))
            hardy = [sys.executable, "-m", "hardy", "merge", *arguments, "--weights", "0.3,0.7"]
            commands = {"hardy": ([*hardy, "-o", ours], ours)}
            if given.mergekit and size == "gpt2":
                for flags in ([], ["--lazy-unpickle", "--out-shard-size", "50M"]):
                    command = [given.mergekit, recipe, theirs, *flags]
                    commands["mergekit" + " with small shards" * bool(flags)] = command, theirs
            for name, (command, output) in commands.items():
                runs = []
                for _ in range(REPEATS[size]):
                    shutil.rmtree(output, ignore_errors=True)
                    runs.append(measured(command))
                seconds, megabytes = map(median, zip(*runs, strict=True))
                gap = f", gap {largest_gap(ours, theirs):.2f} roundings" if output == theirs else ""
                print(
                    f"{size} {method}, {name}: {seconds:.2f} s, {megabytes:,.0f} MB{gap}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
