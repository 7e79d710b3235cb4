"""`hardy merge`."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from hardy.cli._terminal import Folder, say, working

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Average, interpolate or add checkpoints.\n\n"
    "Each model is a safetensors file, a folder or a hub name. from_pretrained loads the result.",
)

Heads = Annotated[
    list[str] | None,
    Option("--head", metavar="A,B", help="Modules to keep from one model, not to merge."),
]
Like = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="Whose configuration, types and heads to keep. Default: the first model's or, with "
        "--head, the last tuned one's.",
    ),
]
Dtype = Annotated[
    Literal["bfloat16", "float16", "float32"] | None,
    Option(case_sensitive=False, help="Default: each tensor's own."),
]


def _tuned(*flags: str, help: str) -> object:
    return Option(*flags, metavar="MODEL", help=help)


@app.command()
def average(
    models: Annotated[list[str], Argument(help="Two or more, tuned from one start.")],
    output: Folder,
    weights: Annotated[
        str | None, Option(metavar="W,W", help="How much each counts. Default: the same.")
    ] = None,
    heads: Heads = None,
    like: Like = None,
    dtype: Dtype = None,
) -> None:
    """Average several models."""
    with working():
        from hardy.jobs.merging import Merging

        told = Merging(output, heads or [], like, dtype).average(models, weights)
    say(*told)


@app.command()
def interpolate(
    start: Annotated[str, Argument(help="Usually the pretrained model.")],
    end: Annotated[str, Argument(help="Usually the same model, fine-tuned.")],
    output: Folder,
    alpha: Annotated[float, Option(metavar="A", help="0 is the start, and 1 the end.")] = 0.5,
    heads: Heads = None,
    like: Like = None,
    dtype: Dtype = None,
) -> None:
    """Go part of the way from one model to another (WiSE-FT)."""
    with working():
        from hardy.jobs.merging import Merging

        told = Merging(output, heads or [], like, dtype).interpolate(start, end, alpha)
    say(*told)


@app.command()
def tasks(
    base: Annotated[str, Argument(help="The model that the others were tuned from.")],
    output: Folder,
    tuned: Annotated[list[str] | None, Argument(help="Tasks to add.")] = None,
    add: Annotated[list[str] | None, _tuned(help="The same; it can be repeated.")] = None,
    subtract: Annotated[
        list[str] | None, _tuned("--subtract", "--negate", help="A task to forget.")
    ] = None,
    scale: Annotated[float, Option(metavar="S", help="Multiplies every task vector.")] = 1.0,
    weights: Annotated[
        str | None, Option(metavar="W,W", help="A factor for each: added, then subtracted.")
    ] = None,
    heads: Heads = None,
    like: Like = None,
    dtype: Dtype = None,
) -> None:
    """Add or subtract task vectors: each is a tuned model less the base."""
    with working():
        from hardy.jobs.merging import Merging

        added = [*(tuned or []), *(add or [])]
        merging = Merging(output, heads or [], like, dtype)
        told = merging.tasks(base, added, subtract or [], scale, weights)
    say(*told)
