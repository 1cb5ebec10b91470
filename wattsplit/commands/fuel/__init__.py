"""`wattsplit fuel`: each module here with a `command` is one of its subcommands."""

from typer import Typer

from wattsplit.commands.discovery import add_commands

group = Typer(
    help="Use a fuel-rate model: on trips, on a J1939 bus, or in C.", no_args_is_help=True, rich_markup_mode=None
)
add_commands(group, __name__)
