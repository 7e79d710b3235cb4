"""The phrases that findings and errors are built from."""

from collections.abc import Iterable

MAX_QUOTED = 60


def quote(text: object) -> str:
    """Quote a user's name or value on one line, shortened, with no control characters."""
    shown = "".join(c if c.isprintable() else " " for c in str(text)[: MAX_QUOTED + 1])
    return f"'{shown}'" if len(shown) <= MAX_QUOTED else f"'{shown[: MAX_QUOTED - 3]}...'"


def join(phrases: Iterable[str], most: int = 4) -> str:
    """List phrases as `a, b and c`, counting those past the first `most`."""
    items = list(phrases)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def names(texts: Iterable[object], most: int = 4) -> str:
    return join(map(quote, texts), most)


def count(n: float, noun: str, plural: str | None = None) -> str:
    n = round(n)
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def agree(n: float, singular: str, plural: str) -> str:
    return singular if round(n) == 1 else plural


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    """Write a value to about four significant digits, keeping every digit before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
