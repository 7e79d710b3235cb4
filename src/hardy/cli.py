"""The command line: arguments, progress and exit codes.

Commands import what they need when they run, so that `--help` is instant.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

from hardy import __version__
from hardy._errors import InputError
from hardy._progress import listening

if TYPE_CHECKING:
    from hardy.report import Report

CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


def _columns(help: str) -> Any:
    return Option(metavar="A,B", help=help)


Table = Annotated[Path, Argument(help="A CSV, TSV, Parquet, Excel or JSON Lines file.")]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")]
Subgroups = Annotated[list[str] | None, _columns("Score the model within these columns' groups.")]
Domain = Annotated[str | None, _column("Where each row comes from: leave one out at a time.")]
Deploy = Annotated[
    Path | None, Option(metavar="TABLE", help="Unlabelled rows from where it will run.")
]
Trusted = Annotated[str | None, _column("Marks the rows whose target was verified.")]
Time = Annotated[str | None, _column("When each row happened: score on the latest rows.")]
Entity = Annotated[str | None, _column("Who or what each row is about: never split one up.")]
Weight = Annotated[str | None, _column("How much each row counts.")]
Ignore = Annotated[list[str] | None, _columns("Leave these columns out.")]
Keep = Annotated[list[str] | None, _columns("Use these as inputs, even if IDs or given a role.")]
Categorical = Annotated[list[str] | None, _columns("Treat these columns as categories.")]
Task = Annotated[Literal["classify", "regress"] | None, Option(help="Default: from the target.")]
Goal = Annotated[
    Literal["average", "worst-subgroup", "worst-class"],
    Option(case_sensitive=False, help="What to make as good as possible."),
]
Selection = Annotated[
    Literal["auto", "slices", "average", "worst-class", "cvar", "doro"],
    Option(case_sensitive=False, help="How worst-subgroup chooses; auto is by groups or slices."),
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Repeats the result.")]
FailOn = Annotated[
    Literal["info", "warning", "serious"] | None,
    Option(case_sensitive=False, help="Exit with 1 if a finding is at least this severe."),
]
Separator = Annotated[str | None, Option(metavar="CHAR", help="Between cells, such as ';' or tab.")]
HeaderRow = Annotated[int | None, Option(metavar="N", help="The header's line; 0 if it has none.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, such as cp1252.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="Settles numbers such as 1,234.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Settles dates such as 1/2/2024.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hardy {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Say what is wrong with a table, and train the model that holds up."""


@app.command()
def demo(output: Folder = Path("hardy-demo"), seed: Seed = 0) -> None:
    """Run the main job on census data with damaged labels."""
    with _working():
        from hardy import jobs

        result = jobs.demo(output, seed)
    _say(result.outcome[0], "")
    _summarise(result.report, output, None)
    _say("", *result.outcome[1:])


@app.command()
def audit(
    table: Table,
    output: Folder,
    target: Annotated[str | None, _column("The column to predict: check its labels too.")] = None,
    subgroups: Subgroups = None,
    domain: Domain = None,
    deploy: Deploy = None,
    trusted: Trusted = None,
    time: Time = None,
    entity: Entity = None,
    weight: Weight = None,
    ignore: Ignore = None,
    keep: Keep = None,
    categorical: Categorical = None,
    task: Task = None,
    seed: Seed = 0,
    fail_on: FailOn = None,
    separator: Separator = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> None:
    """Say what is wrong with a table."""
    _examine("audit", **locals())


@app.command()
def fit(
    table: Table,
    output: Folder,
    target: Annotated[str, _column("The column to predict.")],
    subgroups: Subgroups = None,
    goal: Goal = "average",
    selection: Selection = "auto",
    domain: Domain = None,
    deploy: Deploy = None,
    trusted: Trusted = None,
    time: Time = None,
    entity: Entity = None,
    weight: Weight = None,
    ignore: Ignore = None,
    keep: Keep = None,
    categorical: Categorical = None,
    task: Task = None,
    seed: Seed = 0,
    fail_on: FailOn = None,
    separator: Separator = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> None:
    """Audit a table, train a model, and compare it with a plain one."""
    _examine("fit", **locals())


@app.command()
def predict(
    model: Annotated[Path, Argument(help="The model.hardy that fit or adapt wrote.")],
    table: Annotated[Path, Argument(help="A table, or a folder for a model of images.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help=".csv, .tsv or .parquet")
    ],
    separator: Separator = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
) -> None:
    """Write a prediction for each row of a table, or each image in a folder."""
    with _working():
        from hardy import jobs
        from hardy.tables import ReadOptions

        options = ReadOptions(separator, header_row, sheet, encoding, decimal, date_order)
        told = jobs.predict(model, table, output, options)
    _say(*told)


@app.command()
def adapt(
    source: Annotated[Path, Argument(help="Labelled images: a subfolder for each class.")],
    deploy: Annotated[Path, Argument(help="Unlabelled images from where the model will run.")],
    output: Folder,
    encoder: Annotated[
        str, Option(metavar="NAME", help="small, or a Hugging Face model's name or folder.")
    ] = "auto",
    method: Annotated[
        str, Option(metavar="NAME", help="Such as dann, sentry or simclr+sentry.")
    ] = "auto",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Train all of a pretrained encoder.")
    ] = False,
    augment: Annotated[
        str, Option(metavar="NAME", help="The views to train on, as the ranking names them.")
    ] = "auto",
    also_source: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Another labelled domain.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="DIR", help="More images to pre-train on.")
    ] = None,
    rank: Annotated[bool, Option("--rank", help="Rank augmentations for these domains.")] = False,
    labelled: Annotated[
        Path | None,
        Option(metavar="DIR", help="A few labelled deployment images, to score and rank by."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Of each stage of training.")
    ] = None,
    side: Annotated[
        int | None, Option(metavar="N", min=16, max=1024, help="The pixels to resize to.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train on labelled images, and adapt to unlabelled ones. Run it again to resume."""
    with _working():
        from hardy import jobs

        options = jobs.AdaptOptions(
            encoder, method, fine_tune, augment, unlabelled or [], rank, labelled, steps, side, seed
        )
        told = jobs.adapt([source, *(also_source or [])], deploy, output, options)
    _say(*told)


@app.command()
def study(
    config: Annotated[Path, Argument(help="A TOML file of tables, methods and grids.")],
    output: Folder,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Local processes. Default: one a core.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The tables' folder, if not the file's.")
    ] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failed fits again.")] = False,
) -> None:
    """Compare methods by their worst subgroup. Run it again to resume."""
    with _working():
        from hardy.study import run_study

        result = run_study(
            config, output, scheduler=scheduler, jobs=jobs, data=data, retry_failed=retry_failed
        )
    _say(*repr(result).splitlines(), f"Open {output / 'report.html'}")
    if result.failed == len(result.results):
        raise typer.Exit(CHECK_FAILED)


def _examine(
    job: str,
    table: Path,
    deploy: Path | None,
    output: Path,
    seed: int,
    fail_on: FailOn,
    **arguments: Any,
) -> None:
    with _working():
        from hardy import auto, jobs
        from hardy.tables import ReadOptions

        options = ReadOptions(**{name: arguments.pop(name) for name in vars(ReadOptions())})
        goal = auto.Goal(arguments.pop("goal", "average"), arguments.pop("selection", "auto"))
        run = partial(jobs.fit, goal=goal) if job == "fit" else jobs.audit
        report = run(table, deploy, output, auto.Roles(**arguments), options, seed)
    _summarise(report, output, fail_on)


@contextmanager
def _working() -> Iterator[None]:
    """Show the current stage on a terminal, and turn expected failures into one line."""
    from rich.console import Console
    from rich.text import Text

    try:
        with (
            Console(stderr=True).status("Starting") as status,
            listening(lambda stage: status.update(Text(stage))),
        ):
            yield
    except InputError as error:
        _stop(str(error), BAD_INPUT)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _stop(f"{error.strerror or error}{where}; earlier outputs are unchanged.", BAD_INPUT)
    except KeyboardInterrupt:
        _stop("Interrupted; earlier outputs are unchanged.", INTERRUPTED)


def _summarise(report: "Report", folder: Path, fail_on: FailOn) -> None:
    from hardy.report import summary

    _say(*summary(report), f"Open {folder / 'report.html'}")
    if fail_on and any(finding.reaches(fail_on) for finding in report.findings):
        raise typer.Exit(CHECK_FAILED)


def _say(*lines: str) -> None:
    colours = {"  serious ": "red", "  warning ": "yellow"}
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        printable = line.encode(encoding, "backslashreplace").decode(encoding)
        typer.secho(printable, fg=colours.get(line[:10]))


def _stop(message: str, code: int) -> NoReturn:
    typer.echo(f"hardy: {message}", err=True)
    raise typer.Exit(code)
