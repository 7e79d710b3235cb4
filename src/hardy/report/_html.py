"""Templates to pages."""

import math
from typing import Any

from hardy import __version__
from hardy._findings import Bars, Histogram
from hardy._words import count, number
from hardy.diagnose import format_score
from hardy.report import _text

MAX_CELL = 80


def page(template: str, **context: Any) -> str:
    """Return one page that needs no network and runs no script."""
    import jinja2

    from hardy.report import _plots

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hardy.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=_cell, count=count, share=_share, heading=_text.title)
    environment.globals.update(score=format_score)
    environment.tests.update(
        bars=lambda plot: isinstance(plot, Bars),
        histogram=lambda plot: isinstance(plot, Histogram),
        finite=math.isfinite,
    )
    return environment.get_template(template).render(context, plots=_plots, version=__version__)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return number(value)
    text = "" if value is None else str(value)
    return text if len(text) <= MAX_CELL else text[: MAX_CELL - 1] + "\u2026"


def _share(value: float) -> str:
    return f"{value:.1%}" if math.isfinite(value) else "\u2013"
