"""The `edgeface` command. Each command imports what it needs when it runs, so `--help` is quick."""

import os
import sys
from importlib import import_module

import typer

from edgeface.errors import EdgefaceError

app = typer.Typer(
    help="Tell subscribers which enrolled person is at a camera.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (
    "demo",
    "enrol",
    "bundles",
    "recognise",
    "streaming",
    "operate",
    "bridges",
    "evaluate",
    "benchmark",
):
    app.add_typer(import_module(f"edgeface.cli.{_module}").app)


def main() -> None:
    """Run a command, and turn a user's mistake into one line and a non-zero exit."""
    try:
        app(prog_name="edgeface")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except EdgefaceError as error:
        sys.exit(f"edgeface: {error}")
    except OSError as error:
        sys.exit(f"edgeface: {error.filename}: {error.strerror}" if error.filename else f"edgeface: {error}")
