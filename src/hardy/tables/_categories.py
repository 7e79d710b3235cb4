"""When two spellings are one category."""

import re
from collections import defaultdict

import polars as pl

from hardy._findings import Finding
from hardy._words import count, quote

NUMERAL = re.compile(r"[-+]?\d{1,15}(\.\d*)?")


def as_words(values: pl.Series) -> pl.Series:
    """Write values of any type as text, with 3.0 as `3`."""
    words = values.cast(pl.String)
    return words.str.strip_suffix(".0") if values.dtype.is_float() else words


def loose(word: str) -> str:
    """Reduce a word to what survives retyping: no case, extra spaces or padding zeros."""
    if NUMERAL.fullmatch(word):
        return repr(float(word))
    word = " ".join(word.casefold().split())
    return {"true": "1.0", "false": "0.0"}.get(word, word)


def tally(values: pl.Series) -> dict[str, int]:
    """Count each word, the most frequent first."""
    counts = values.drop_nulls().alias("value").value_counts()
    return dict(counts.sort("count", "value", descending=[True, False]).iter_rows())


def merge_spellings(name: str, words: pl.Series, notes: list[Finding]) -> pl.Series:
    """Rewrite `YES` and `yes` as whichever is more frequent, and say so."""
    counts = tally(words)
    alike = defaultdict(list)
    for word in counts:
        alike[loose(word)].append(word)
    rewrites = {
        other: usual
        for usual, *others in alike.values()
        for other in others
        if not _are_distinct_codes(usual, other, counts)
    }
    if not rewrites:
        return words
    rows = sum(counts[word] for word in rewrites)
    other, usual = next(iter(rewrites.items()))
    message = (
        f"{quote(name)} spells the same value in several ways, such as {quote(other)} and "
        f"{quote(usual)}; {count(rows, 'cell')} took the more common spelling."
    )
    notes.append(Finding("spellings", "info", message, (name,), rows))
    return words.replace(rewrites)


def _are_distinct_codes(usual: str, other: str, counts: dict[str, int]) -> bool:
    """Case carries meaning in short codes such as the genotypes Aa and AA, if both are common."""
    if NUMERAL.fullmatch(usual) and NUMERAL.fullmatch(other):
        return other.partition(".")[0] != usual.partition(".")[0] or float(usual) % 1 != 0
    is_short = len(usual) <= 2 and loose(usual) not in ("no", "ok")
    return is_short and counts[other] > max(1, counts[usual] / 10)
