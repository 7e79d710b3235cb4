"""The commands that take tables."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from hardy.cli._terminal import CHECK_FAILED, Folder, Seed, say, working

if TYPE_CHECKING:
    from hardy.report import Report


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


def _columns(help: str) -> Any:
    return Option(metavar="A,B", help=help)


Table = Annotated[Path, Argument(help="A CSV, TSV, Parquet, Excel or JSON Lines file.")]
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


def demo(output: Folder = Path("hardy-demo"), seed: Seed = 0) -> None:
    """Run the main job on census data with damaged labels."""
    with working():
        from hardy.jobs.demo import demo

        result = demo(output, seed)
    say(result.outcome[0], "")
    _summarise(result.report, output, None)
    say("", *result.outcome[1:])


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
    with working():
        from hardy.jobs.predict import predict
        from hardy.tables import ReadOptions

        options = ReadOptions(separator, header_row, sheet, encoding, decimal, date_order)
        told = predict(model, table, output, options)
    say(*told)


def _examine(
    job: str,
    table: Path,
    deploy: Path | None,
    output: Path,
    seed: int,
    fail_on: FailOn,
    **arguments: Any,
) -> None:
    with working():
        from hardy import auto
        from hardy.jobs import examine
        from hardy.tables import ReadOptions

        options = ReadOptions(**{name: arguments.pop(name) for name in vars(ReadOptions())})
        goal = auto.Goal(arguments.pop("goal", "average"), arguments.pop("selection", "auto"))
        run = partial(examine.fit, goal=goal) if job == "fit" else examine.audit
        report = run(table, deploy, output, auto.Roles(**arguments), options, seed)
    _summarise(report, output, fail_on)


def _summarise(report: "Report", folder: Path, fail_on: FailOn) -> None:
    from hardy.report import summary

    say(*summary(report), f"Open {folder / 'report.html'}")
    if fail_on and any(finding.reaches(fail_on) for finding in report.findings):
        raise typer.Exit(CHECK_FAILED)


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
    with working():
        from hardy.study import run_study

        result = run_study(
            config, output, scheduler=scheduler, jobs=jobs, data=data, retry_failed=retry_failed
        )
    say(*repr(result).splitlines(), f"Open {output / 'report.html'}")
    if result.failed == len(result.results):
        raise typer.Exit(CHECK_FAILED)
