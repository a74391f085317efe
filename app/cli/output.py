"""What the commands print, and how they end."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import typer

from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError
from nasion.core.base.printable import printable

NO_MATCH_EXIT_CODE, ERROR_EXIT_CODE = 1, 2


class NoMatch(Exception):
    """The only way to exit code 1."""


def as_failure(error: Exception) -> Reply:
    """With the members of the API's errors."""
    if isinstance(error, InputError):
        reasons = getattr(error, "reasons", ())
        return {"code": error.code, "detail": str(error)} | ({"reasons": list(reasons)} if reasons else {})
    return {"code": "os_error" if isinstance(error, OSError) else "internal_error", "detail": str(error) or repr(error)}


def echo(*lines: str, err: bool = False) -> None:
    """Commands print through this, since names, paths and messages may hold anything."""
    typer.echo("\n".join(map(printable, lines)), err=err)


def report(as_json: bool, result: Mapping[str, Any], *lines: str) -> None:
    echo(*([json.dumps(result, default=str)] if as_json else lines))


def report_list(
    as_json: bool, found: Iterable[Reply], header: Sequence[str], row: Callable[[Reply], Sequence[object]]
) -> None:
    items = list(found)
    report(as_json, {"items": items}, *(columns([header, *map(row, items)]) if items else ["There are none."]))


def report_members(as_json: bool, found: Reply) -> None:
    def rows(members: Reply, prefix: str = "") -> Iterator[tuple[str, object]]:
        for name, value in members.items():
            yield from rows(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]

    report(as_json, found, *columns(rows(found)))


def confirm(yes: bool, question: str) -> None:
    if not yes:
        typer.confirm(printable(question), abort=True, err=True)


def decide(as_json: bool, decision: Reply, meaning: str, *lines: str) -> None:
    """Prints a decision, and returns only if it is a match."""
    match = decision["match"] is True
    if not as_json:
        typer.secho("Match" if match else "No match", fg="green" if match else "red", bold=True, nl=False)
    grounds = []
    if "threshold" in decision:  # a door key is not told
        score = f"Score {decision['score']:.4g}, threshold" if "score" in decision else "Threshold"
        grounds = [f"{score} {decision['threshold']:.4g} ({decision['threshold_rule']}), model {decision['model']}."]
    report(as_json, decision, f": {meaning}.", *grounds, *lines)
    if not match:
        raise NoMatch


def columns(rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligned, and never cut short, so that an id can be copied."""
    cells = [[printable(_cell(value)) or "-" for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)
