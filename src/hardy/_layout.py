"""Which column each feature came from."""

from dataclasses import dataclass

from hardy._types import Ints


@dataclass(frozen=True)
class Layout:
    names: list[str]
    owners: Ints  # for each stacked feature, its column's position among the names
    clocks: tuple[int, ...] = ()  # the features that count days, which later rows always exceed
