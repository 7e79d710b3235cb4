"""`hardy merge`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hardy import merge
from hardy._errors import InputError
from hardy._words import count, quote

Opener = Callable[[str], merge.Weights]


@dataclass(frozen=True)
class Merging:
    """Where a merge goes, and the model that it takes after."""

    folder: Path
    heads: list[str]
    like: str | None
    dtype: str | None

    def average(self, models: list[str], weights: str | None) -> list[str]:
        if len(models) < 2:
            raise InputError("An average needs at least two models.")
        shares = _numbers(weights, len(models))
        return self._write(lambda of: merge.average(list(map(of, models)), shares), models[-1])

    def interpolate(self, start: str, end: str, alpha: float) -> list[str]:
        return self._write(lambda of: merge.interpolate(of(start), of(end), alpha), end)

    def tasks(
        self, base: str, added: list[str], removed: list[str], scale: float, weights: str | None
    ) -> list[str]:
        if not (tuned := added + removed):
            raise InputError("Name a tuned model, with --add or --subtract.")
        signs = [1] * len(added) + [-1] * len(removed)
        terms = list(zip(signs, _numbers(weights, len(tuned)), tuned, strict=True))

        def mix(of: Opener) -> merge.Weights:
            vectors = (sign * share * (of(model) - of(base)) for sign, share, model in terms)
            return sum((scale * vector for vector in vectors), of(base))

        return self._write(mix, added[-1] if added else base)

    def _write(self, mix: Callable[[Opener], merge.Weights], tuned: str) -> list[str]:
        """With heads, the result takes after the `tuned` model, unless `like` names another."""
        opened = cache(merge.Weights)
        weights, like = mix(opened), self.like or (tuned if self.heads else None)
        heads = [name.strip() for group in self.heads for name in group.split(",") if name.strip()]
        (weights.like(opened(like), heads) if like else weights).save(self.folder, self.dtype)
        kept = [f"The heads are those of {quote(like)}."] if heads else []
        return [f"Wrote {weights} to {self.folder}", *kept]


def _numbers(text: str | None, wanted: int) -> list[float]:
    try:
        numbers = [1.0] * wanted if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != wanted:
        raise InputError(f"--weights must be {count(wanted, 'number')}, with commas between.")
    return numbers
