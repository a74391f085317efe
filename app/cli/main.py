"""The entry point. Command modules import their heavy parts inside the command, so that `--help` is quick."""

import importlib
import json
import pkgutil
import re
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from nasion.app.cli import commands
from nasion.app.cli.output import ERROR_EXIT_CODE, NO_MATCH_EXIT_CODE, NoMatch, as_failure, echo
from nasion.core.base.errors import InputError

PLACE = re.compile(r"\b(body|query)\.(\w+\.)*?(?P<member>\w+)(\.\d+)?: (Value error, )?")


def build(command: str = "") -> typer.Typer:
    """If modules are named after the `command`, as subjects.py and subjects_sync.py are, only those are loaded."""
    # Tracebacks would print local variables, and with them keys.
    cli = typer.Typer(
        help="Recognise people from 3D face scans.",
        epilog="Exit codes: 0 for a match or success, 1 for no match, 2 for an error.",
        callback=_before_any_command,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name.partition("_")[0] == command] or names:
        cli.add_typer(importlib.import_module(f"{commands.__name__}.{name}").cli)
    return cli


def main() -> None:
    try:
        build(*sys.argv[1:2])()
    except NoMatch:
        raise SystemExit(NO_MATCH_EXIT_CODE) from None
    except SystemExit as ending:
        # Libraries end with 1 after a declined prompt or a closed pipe, which would read as "no match".
        raise SystemExit(ERROR_EXIT_CODE if ending.code == NO_MATCH_EXIT_CODE else ending.code) from None
    except (InputError, OSError) as error:
        _fail(error)
    except Exception as error:
        echo(*traceback.format_exc().rstrip().split("\n"), err=True)
        _fail(error)


def _before_any_command(context: typer.Context) -> None:
    if context.invoked_subcommand != "serve":  # which drains its requests first
        context.with_resource(_unwinding_on_signals())


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these end the process on the spot, and what it was writing stays behind as a hidden file."""

    def unwind(number: int, _: object) -> NoReturn:
        for each in caught:  # a second one must not cut the clearing up short
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    endings = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    caught = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]  # nohup ignores one
    for each in caught:
        signal.signal(each, unwind)
    try:
        yield
    finally:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


def _plainly(detail: str) -> str:
    """The service says where in a request a fault lies, as in `body.time_zone`. Nobody typed that."""
    return PLACE.sub(lambda place: place["member"].replace("_", " ") + ": ", detail)


def _fail(error: Exception) -> NoReturn:
    try:
        failure = as_failure(error)
        echo(f"Error: {_plainly(failure['detail'])}", err=True)
        if "--json" in sys.argv:
            echo(json.dumps(failure))
    finally:
        raise SystemExit(ERROR_EXIT_CODE)
