"""Small plots, each returned as a data URL. They hold no text of the user's."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from hardy._findings import Histogram
from hardy.diagnose import Curve, TradeOff

P = ParamSpec("P")

COLOURS = {"hardy": "#0f766e", "plain": "#94a3b8"}
MARKED, MUTED, RULE = "#d97706", "#64748b", "#cbd5e1"
PALETTE = (
    *("#0f766e", "#d97706", "#2563eb", "#dc2626", "#7c3aed", "#65a30d", "#db2777", "#475569"),
    "#06b6d4",
)
MARKERS = {"o": "\u25cf", "s": "\u25a0", "^": "\u25b2", "D": "\u25c6", "v": "\u25bc"}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hardy",
    "font.size": 8.5,
    "font.sans-serif": ["Inter", "Helvetica Neue", "Segoe UI", "Arial", "DejaVu Sans"],
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "legend.frameon": False,
    "legend.labelcolor": MUTED,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.color": RULE,
    "ytick.labelcolor": MUTED,
}


def _plot(height: float) -> Callable[[Callable[Concatenate[Axes, P], None]], Callable[P, str]]:
    """Turn a function that draws on axes into one that returns the picture."""

    def decorate(draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, str]:
        @wraps(draw)
        def picture(*args: P.args, **kwargs: P.kwargs) -> str:
            with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
                figure = Figure((3.9, height))
                axes = figure.add_axes((0.17, 0.45 / height, 0.79, 1 - 0.55 / height))
                for axis in (axes.xaxis, axes.yaxis):
                    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
                    axis.set_major_formatter(_tick)
                draw(axes, *args, **kwargs)
                svg = io.BytesIO()
                figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
            return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

        return picture

    return decorate


def _tick(value: float, position: float) -> str:
    return EngFormatter(sep="")(value) if abs(value) >= 10_000 else f"{value:g}"


@_plot(height=1.6)
def histogram(axes: Axes, figures: Histogram) -> None:
    axes.stairs(figures.counts, figures.edges, fill=True, color=RULE)
    axes.stairs(figures.marked, figures.edges, fill=True, color=MARKED)
    if max(figures.marked) < max(figures.counts) / 10:  # too few to see otherwise
        axes.set_yscale("log")
        axes.minorticks_off()
        axes.set_ylim(bottom=0.5)
        axes.yaxis.set_major_formatter(_tick)
    axes.set_ylabel("rows")


@_plot(height=3.0)
def against_diagonal(axes: Axes, curves: Mapping[str, Curve], x: str, y: str) -> None:
    top = min(1.0, 1.1 * max(max(*c.x, *c.y) for c in curves.values())) or 1.0
    axes.plot([0, top], [0, top], color=RULE, linewidth=0.8, linestyle=(0, (4, 4)))
    for name, curve in reversed(list(curves.items())):
        marker = "o" if len(curve.x) <= 10 else None
        axes.plot(curve.x, curve.y, color=COLOURS[name], label=name, marker=marker, markersize=3.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.05 else 1))
    axes.set(xlabel=x, ylabel=y)
    axes.legend(loc="lower right", reverse=True)


@_plot(height=3.0)
def residuals(axes: Axes, points: Curve) -> None:
    axes.axhline(0, color=RULE, linewidth=0.8)
    axes.scatter(points.x, points.y, s=9, color=COLOURS["hardy"], alpha=0.4, linewidths=0)
    axes.set(xlabel="predicted", ylabel="given minus predicted")


@_plot(height=3.0)
def trade_off(axes: Axes, figures: TradeOff) -> None:
    path, colour = figures.path, COLOURS["hardy"]
    axes.plot(path.x, path.y, color=colour, linewidth=1, marker="o", markersize=2.5, alpha=0.6)
    axes.plot(path.x[figures.chosen], path.y[figures.chosen], "o", color=colour, label="hardy")
    axes.plot(*figures.plain, "s", color=COLOURS["plain"], label="plain")
    _label_scores(axes, figures.metric, "average", figures.goal)
    axes.margins(0.1)
    axes.legend(loc="best")


def mark(at: int) -> tuple[str, str]:
    """Return the colour and the glyph of one of many lines. The page draws their legend."""
    style = _style(at)
    return style["color"], MARKERS[style["marker"]]


def _style(at: int) -> dict[str, Any]:
    colour, marker = PALETTE[at % len(PALETTE)], list(MARKERS)[at % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1, "alpha": 0.85}


@_plot(height=3.2)
def frontiers(
    axes: Axes, curves: Mapping[str, Curve], names: list[str], metric: str, against: str
) -> None:
    for name, curve in curves.items():
        axes.plot(curve.x, curve.y, **_style(names.index(name)))
    axes.set_xlim(_crowd([curve.x for curve in curves.values()]))
    axes.set_ylim(_crowd([curve.y for curve in curves.values()]))
    _label_scores(axes, metric, "average", against)


def _crowd(lines: list[list[float]]) -> tuple[float, float]:
    """Frame the values, but for any so far off that they would squash the rest."""
    values = np.concatenate(lines)
    low, high = np.quantile([np.median(line) for line in lines], [0.2, 0.8])
    near = (
        values[np.abs(values - (low + high) / 2) <= 3 * (high - low)] if len(lines) > 5 else values
    )
    near = near if len(near) else values
    margin = 0.06 * np.ptp(near) or 0.01 * abs(near[0]) or 0.01
    return near.min() - margin, near.max() + margin


@_plot(height=3.2)
def ranked(axes: Axes, sensitivities: list[Any], names: list[str]) -> None:
    for item in sensitivities:
        style = _style(names.index(item.method))
        axes.plot(item.ranked.x, 100 * np.array(item.ranked.y), markevery=5, **style)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="rank of the setting", ylabel="points behind the best setting")


def _label_scores(axes: Axes, metric: str, x: str, y: str) -> None:
    axes.set(xlabel=f"{x} {metric}", ylabel=f"{y} {metric}")
    if metric == "accuracy":
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
