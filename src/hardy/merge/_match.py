"""Which tensors of several checkpoints belong together, settled before any is summed."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hardy._errors import InputError
from hardy._words import count, names, quote
from hardy.merge._checkpoint import Checkpoint, Stored

# Older checkpoints store these constants, which Transformers now rebuilds, and these spellings.
REBUILT = re.compile(r"(^|\.)((attn|attention)\.(masked_)?bias|position_ids|rotary_emb\.inv_freq)$")
RESPELT = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


def match(layout: Checkpoint, other: Checkpoint, heads: Sequence[str]) -> dict[str, Stored]:
    """Return the other's tensor for each of the layout's names, but for heads and constants."""
    _check_meaning(layout, other, bool(heads))
    ours, theirs = (
        {name: tensor for name, tensor in side.items() if not is_head(name, heads)}
        for side in (layout.tensors, _renamed(other.tensors, layout.tensors))
    )
    shared = {name: theirs[name] for name in ours if name in theirs}
    for name, tensor in shared.items():
        if (tensor.shape, tensor.is_float) != (ours[name].shape, ours[name].is_float):
            raise InputError(
                f"{quote(name)} is {_kind(ours[name])} in {layout.name}, but {_kind(tensor)} in "
                f"{other.name}. {_advice(name)}"
            )
    found = dict(shared)
    for side in (ours, theirs):
        for name in side.keys() - shared.keys():
            if twin := _twin(side[name], {key: side[key] for key in shared}):
                found[name] = shared[twin]
    lone = [n for n in (*ours, *theirs) if n not in found and not REBUILT.search(n)]
    if lone:
        model, lacking = (layout, other) if lone[0] in ours else (other, layout)
        more = f", and {count(len(lone) - 1, 'more tensor')} also lack a partner" * (len(lone) > 1)
        raise InputError(
            f"{quote(lone[0])} is in {model.name} but not in {lacking.name}{more}. "
            + _head_advice(lone, shared)
        )
    first: dict[Stored, str] = {}
    for name in shared:
        if not shared[tied := first.setdefault(ours[name], name)].equals(shared[name]):
            raise InputError(
                f"{quote(name)} is tied to {quote(tied)} in {layout.name}, but not in {other.name}."
            )
    return found


def is_head(name: str, heads: Sequence[str]) -> bool:
    return any(f".{head}." in f".{name}." for head in heads)


def _renamed(tensors: Mapping[str, Stored], wanted: Collection[str]) -> dict[str, Stored]:
    """A model's names gain a prefix, such as `transformer.`, when it is wrapped or gets a head."""
    if tensors.keys() == set(wanted):
        return dict(tensors)
    known = {_respelt(name): name for name in wanted}
    changes = [
        ("", ""),
        *((f"{name.partition('.')[0]}.", "") for name in tensors),
        *(("", f"{name.partition('.')[0]}.") for name in wanted),
    ]

    def partners(change: tuple[str, str]) -> dict[str, str]:
        lost, gained = change
        tries = {n: [gained + _respelt(n).removeprefix(lost), _respelt(n)] for n in tensors}
        return {n: known[new] for n in tensors for new in reversed(tries[n]) if new in known}

    best = max(map(partners, dict.fromkeys(changes)), key=lambda pairs: len(set(pairs.values())))
    return {best.get(name, name): tensor for name, tensor in tensors.items()}


def _respelt(name: str) -> str:
    for old, new in RESPELT.items():
        name = name.replace(old, new)
    return name


def _twin(tensor: Stored, others: Mapping[str, Stored]) -> str | None:
    """Name the tensor that this is tied to. A file may store a tie as two equal tensors."""
    is_telling = any(block.min() < block.max() for block in tensor.blocks())
    twins = (n for n, t in others.items() if t is tensor or (is_telling and t.equals(tensor)))
    return next(twins, None)


def _kind(tensor: Stored) -> str:
    return f"{tensor.dtype.name} of shape {tensor.shape}"


def _advice(name: str) -> str:
    if re.search("embed|wte|shared", name):
        return "Models with different vocabularies or widths cannot be merged."
    return f"If it is a task head, name {quote(name.rpartition('.')[0] or name)} as a head."


def _head_advice(lone: list[str], shared: Collection[str]) -> str:
    """Suggest the outermost modules that have nothing in common, unless they are layers."""
    common = {name[:dot] for name in shared for dot, c in enumerate(name) if c == "."}
    modules = dict.fromkeys(
        next((n[:dot] for dot, c in enumerate(n) if c == "." and n[:dot] not in common), n)
        for n in lone
    )
    if not shared or any(module.rpartition(".")[2].isdigit() for module in modules):
        return "Only models of one architecture can be merged."
    return f"If these are task heads, name them: --head {','.join(modules)} (in Python, `like`)."


def _check_meaning(layout: Checkpoint, other: Checkpoint, has_heads: bool) -> None:
    """Tensors of one shape can still mean different things."""
    pair = (layout, other)
    ours, theirs = configs = [_json(model, "config.json") for model in pair]
    for model, config in zip(pair, configs, strict=True):
        if config.get("quantization_config"):
            raise InputError(f"{model.name} is quantised, so its weights cannot be added.")
    labels = [list((config.get("id2label") or {}).items()) for config in (ours, theirs)]
    named = [[str(n).lower() for i, n in sorted(each) if n != f"LABEL_{i}"] for each in labels]
    if all(named) and named[0] != named[1] and not has_heads:
        raise InputError(
            f"{layout.name} predicts {names(named[0])}, but {other.name} predicts "
            f"{names(named[1])}; name their heads, as in --head classifier (in Python, `like`)."
        )
    texts = [model.companions.get("tokenizer.json") for model in pair]
    if all(texts) and texts[0] != texts[1]:
        first, second = (_tokens(_json(model, "tokenizer.json")) for model in pair)
        if clash := next((i for i in first if second.get(i, first[i]) != first[i]), None):
            raise InputError(
                f"Token {clash} is {quote(first[clash])} in {layout.name}, but "
                f"{quote(second[clash])} in {other.name}, so their embeddings do not line up."
            )


def _json(model: Checkpoint, name: str) -> dict[str, Any]:
    try:
        return {**json.loads(model.companions.get(name, b"{}"))}
    except (ValueError, TypeError):
        raise InputError(f"The {name} of {model.name} is damaged.") from None


def _tokens(tokenizer: dict[str, Any]) -> dict[str, str]:
    listed = tokenizer.get("model", {}).get("vocab", {})
    if isinstance(listed, dict):
        return {str(number): token for token, number in listed.items()}
    return {str(number): token for number, (token, _) in enumerate(listed)}
