"""Which views suit a pair of domains."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from hardy._progress import announce
from hardy._words import count
from hardy.deep._augment import Augment
from hardy.deep._data import Data
from hardy.deep.connectivity._estimate import Connectivity, measure_connectivity

NONE = Augment(**{field.name: 0 for field in fields(Augment)})
GEOMETRY = replace(NONE, zoom=Augment.zoom, turn=Augment.turn, shift=Augment.shift)
CANDIDATES: dict[str, Any] = {
    "none": NONE,
    "geometry": GEOMETRY,
    "colour": replace(NONE, colour=Augment.colour, grey=Augment.grey, invert=Augment.invert),
    "texture": replace(NONE, texture=Augment.texture, blur=Augment.blur),
    "all": Augment(),
    "all and mirror": Augment(mirror=0.5),
}


@dataclass(frozen=True)
class Ranking:
    """Augmentations from best to worst by `Connectivity.lead`, and the labels that this used."""

    basis: str
    connectivities: dict[str, Connectivity]

    @property
    def best(self) -> str:
        return next(iter(self.connectivities))


def rank_augmentations(
    source: Any,
    deploy: Any,
    candidates: Mapping[str, Any] | None = None,
    *,
    guesses: Any = None,
    **settings: Any,
) -> Ranking:
    """Rank views by how well they join each class across the domains, and no other.

    `source` has classes, numbered from 0. `deploy` has them too, if you labelled a few of each;
    or give a model's `guesses` of them, which flatter any views that it was trained with.
    `settings` are those of `measure_connectivity`.
    """
    if guesses is None:
        deploy = Data.source(deploy)
        basis = f"the labels given for {count(len(deploy), 'deployment example')}"
    else:
        deploy = Data.of(deploy).labelled(guesses)
        basis = f"the model's own guesses for {count(len(deploy), 'deployment example')}"
    measured = {}
    for name, augment in (CANDIDATES if candidates is None else candidates).items():
        announce(f"Trying the augmentation {name}")
        measured[name] = measure_connectivity(source, deploy, augment, **settings)
    return Ranking(basis, dict(sorted(measured.items(), key=lambda item: -item[1].lead)))
