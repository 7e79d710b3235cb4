"""The command line: arguments, progress and exit codes.

Commands import what they need when they run, so that `--help` is instant.
"""

from typing import Annotated

import typer
from typer import Option

from hardy import __version__
from hardy.cli import _images, _merge, _tables

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (_tables.demo, _tables.audit, _tables.fit, _tables.predict, _tables.study):
    app.command()(command)
app.command()(_images.adapt)
app.add_typer(_merge.app, name="merge")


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
