"""What all commands share: two options, progress, output and exit codes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Option

from hardy._errors import InputError
from hardy._progress import listening

CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Repeats the result.")]


@contextmanager
def working() -> Iterator[None]:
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
    except MemoryError:
        _stop("There is not enough memory; use fewer rows or columns.", BAD_INPUT)
    except KeyboardInterrupt:
        _stop("Interrupted; earlier outputs are unchanged.", INTERRUPTED)


def say(*lines: str) -> None:
    colours = {"  serious ": "red", "  warning ": "yellow"}
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        printable = line.encode(encoding, "backslashreplace").decode(encoding)
        typer.secho(printable, fg=colours.get(line[:10]))


def _stop(message: str, code: int) -> NoReturn:
    typer.echo(f"hardy: {message}", err=True)
    raise typer.Exit(code)
