"""Models as Hugging Face lays them out: finding one's files, and writing a new folder."""

import json
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hardy._errors import InputError
from hardy._extras import require
from hardy._files import replacing_folder
from hardy._progress import announce
from hardy._words import names, percent, quote
from hardy.merge._checkpoint import Checkpoint, Stored
from hardy.merge._safetensors import read_tensors, write_tensors

SINGLE, INDEX, RECIPE = "model.safetensors", "model.safetensors.index.json", "merge.json"
TOKENIZER = (
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.json", "vocab.txt"),
    *("merges.txt", "spiece.model", "sentencepiece*.model", "*.spm", "*.tiktoken"),
    *("chat_template.*", "*processor_config.json", "tokenization_*.py"),
)
CONFIGURATION = (
    *("config.json", "generation_config.json", "configuration_*.py", "modeling_*.py"),
    *("modules.json", "*sentence*config.json", "config_sentence*.json", "[0-9]_*/config.json"),
)
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\S+)?")
WEIGHTS_FILE = re.compile(r".*\.(safetensors|bin|pth?|ckpt|pkl)", re.IGNORECASE)


def open_checkpoint(source: str | PathLike[str]) -> Checkpoint:
    """Open a safetensors file, a folder or a hub name. No tensor is read yet."""
    path = Path(source).expanduser()
    path = path.absolute() if path.exists() else _download(str(source))
    files = _weights_in(path) if path.is_dir() else _shards(path) if _is_index(path) else [path]
    tensors: dict[str, Stored] = {}
    for shard, file in enumerate(files):
        tensors |= read_tensors(file, shard)
    folder = files[0].parent
    found = (file for pattern in (*CONFIGURATION, *TOKENIZER) for file in folder.glob(pattern))
    companions = {f.relative_to(folder).as_posix(): f.read_bytes() for f in found if f.is_file()}
    return Checkpoint(quote(source), tensors, companions, tuple(files))


def _download(source: str) -> Path:
    is_local = "/" in source and Path(source).parent.exists()
    if is_local or WEIGHTS_FILE.fullmatch(source) or not HUB_NAME.fullmatch(source):
        raise InputError(f"There is no file or folder {source}.")
    require("huggingface_hub", "A model from the hub")
    from huggingface_hub import snapshot_download

    name, _, revision = source.partition("@")
    announce(f"Fetching {name}")
    wanted = [SINGLE, INDEX, "model-*-of-*.safetensors", *CONFIGURATION, *TOKENIZER]
    try:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=wanted))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{quote(source)} is not a file or folder, and the hub did not give it: "
            f"{str(error).strip().splitlines()[0]}"
        ) from error


def _weights_in(folder: Path) -> list[Path]:
    if (folder / SINGLE).is_file():
        return [folder / SINGLE]
    found = list(folder.glob("*.safetensors.index.json")) or list(folder.glob("*.safetensors"))
    if not found:
        raise InputError(
            f"{folder} has no safetensors weights. Pickled ones, such as .bin, are never opened; "
            "save the model again with save_pretrained."
        )
    if len(found) > 1:
        listed = names(sorted(file.name for file in found))
        raise InputError(f"{folder} has {listed}, and no one index of them; name one file.")
    return _shards(found[0]) if _is_index(found[0]) else found


def _is_index(path: Path) -> bool:
    return path.name.endswith(".index.json")


def _shards(index: Path) -> list[Path]:
    try:
        listed = set(json.loads(index.read_bytes())["weight_map"].values())
        files = [index.with_name(name) for name in sorted(listed)]
    except (ValueError, KeyError, TypeError, AttributeError):
        files = []
    if not files:
        raise InputError(f"{index} is not an index of the shards beside it.")
    if missing := [file.name for file in files if not file.is_file()]:
        raise InputError(f"{index} lists {names(missing)}, which its folder lacks.")
    return files


def tokenizer_of(checkpoint: Checkpoint) -> dict[str, bytes]:
    files = checkpoint.companions.items()
    return {name: text for name, text in files if any(map(Path(name).match, TOKENIZER))}


def check_replaceable(folder: Path, inputs: Iterable[Path]) -> list[Path]:
    """Return the files of an earlier merge, which are all that the folder may hold."""
    if not next(p for p in (folder, *folder.absolute().parents) if p.exists()).is_dir():
        raise InputError(f"{folder} cannot be a folder, as a file is in the way; choose another.")
    if any(file.parent.resolve() == folder.resolve() for file in inputs):
        raise InputError(f"{folder} holds an input, which would be overwritten; choose another.")
    try:
        written = json.loads((folder / RECIPE).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        written = {}
    earlier = []
    for file in filter(Path.is_file, folder.rglob("*")):
        if (name := file.relative_to(folder).as_posix()).startswith("."):
            continue
        # A model that was trained further and saved in place is the user's own work.
        if name not in written or file.stat().st_mtime_ns > (folder / RECIPE).stat().st_mtime_ns:
            raise InputError(
                f"{folder} holds {quote(name)}, which no merge wrote; choose an empty folder."
            )
        earlier.append(file)
    return earlier


def write_folder(
    tensors: Mapping[str, Stored],
    companions: Mapping[str, bytes],
    recipe: Mapping[str, Any],
    folder: Path,
    earlier: list[Path],
) -> None:
    """Tied tensors are stored once, under their first name, and shards are kept as they were."""
    first_names = {tensor: name for name, tensor in reversed(list(tensors.items()))}
    tensors = {name: tensor for name, tensor in tensors.items() if first_names[tensor] == name}
    numbers = sorted({tensor.shard for tensor in tensors.values()})
    shards = {
        shard: f"model-{i:05}-of-{len(numbers):05}.safetensors" if len(numbers) > 1 else SINGLE
        for i, shard in enumerate(numbers, 1)
    }
    texts, total, done = dict(companions), sum(t.nbytes for t in tensors.values()), 0
    if len(shards) > 1:
        places = {name: shards[tensor.shard] for name, tensor in tensors.items()}
        texts[INDEX] = as_json({"metadata": {"total_size": total}, "weight_map": places})
    texts[RECIPE] = as_json({**recipe, "files": [*shards.values(), *texts, RECIPE]})

    def begin(name: str) -> None:
        nonlocal done
        announce(f"Merging, {percent(done / total)}")
        done += tensors[name].nbytes

    with replacing_folder(folder, earlier) as draft:
        for shard, file in shards.items():
            write_tensors(
                {n: t for n, t in tensors.items() if t.shard == shard}, draft / file, begin
            )
        for name, text in texts.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(text)


def as_json(value: Any) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
