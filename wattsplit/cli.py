"""The command line. Exit status: 0 done, 1 a check failed, 2 bad input."""

import gc
import logging
import sys
from typing import Annotated

import typer

from wattsplit import __version__, commands
from wattsplit.commands.discovery import add_commands
from wattsplit.commands.output import note
from wattsplit.inputs.errors import CheckError, InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
add_commands(app, commands.__name__)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wattsplit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Energy management for hybrid vehicles: one control law for simulation, CAN and the ECU."""


def main() -> None:
    # The libraries make many lasting objects on import. Collecting among them, then and at exit, only costs time.
    gc.set_threshold(100_000)
    log = logging.getLogger("wattsplit")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="wattsplit")
    except (InputError, CheckError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()
