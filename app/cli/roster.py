"""Sends a sheet to the service, which reads it, and tells what came of it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from nasion.app.cli.options import given
from nasion.app.cli.output import ERROR_EXIT_CODE, columns, echo, report
from nasion.app.client.reply import Reply

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

LISTED = 100
# The service's messages serve the console too, so they name no option.
OPTION_FOR = {
    "date order": "Add --date-order dmy or --date-order mdy.",
    "Name its encoding": "Add --encoding.",
    "Name the one to read": "Add --worksheet.",
    "look at the plan and confirm": "Run it without --yes.",
}


def _about_sheets(*names: str, text: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Sheets")


@dataclass(frozen=True)
class SheetOptions:
    encoding: Annotated[str | None, _about_sheets(text="Of a CSV file, such as cp1250, if it is misread.")] = None
    worksheet: Annotated[str | None, _about_sheets(text="Which to read, if a workbook has several tables.")] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, _about_sheets(text="Whether 01/02/2099 has its day or its month first.")
    ] = None
    restore_erased: Annotated[
        bool, _about_sheets("--restore-erased", text="Make subjects again that have been erased.")
    ] = False


class SheetUpload:
    def __init__(self, client: "Client", gallery: str, path: Path, options: SheetOptions, as_json: bool) -> None:
        from nasion.core.sheets.roster import MAX_ROSTER_BYTES
        from nasion.core.sheets.sheet import sheet_bytes

        self._client, self._gallery, self._options, self._as_json = client, gallery, options, as_json
        self.folder = path.parent
        self._data = sheet_bytes(path, MAX_ROSTER_BYTES)  # once, so that what was shown is what is applied

    def send(self, **fields: object) -> Reply:
        from nasion.app.client.connection import Refusal

        form, files = given(asdict(self._options) | fields), {"sheet": ("sheet", self._data)}
        try:
            return self._client.call("POST", "galleries", self._gallery, "roster", data=form, files=files)
        except Refusal as refusal:
            if refusal.code == "wrong_rows":
                self._refuse(refusal.problem)
            raise Refusal(refusal.code, " ".join([str(refusal), *_options_for(str(refusal))])) from None

    def require_scans(self, plan: Reply) -> None:
        """Only this machine can tell that a file is missing."""
        absent = (
            (scan, path) for scan in plan["scans"] for path in scan["paths"] if not (self.folder / path).is_file()
        )
        if rows := [
            {"line": scan["line"], "detail": f"there is no file {self.folder / path}."} for scan, path in absent
        ]:
            reading = {name: plan[name] for name in ("encoding", "worksheet", "columns", "ignored_columns", "warnings")}
            count = len({row["line"] for row in rows})
            wrong = {"code": "wrong_rows", "detail": "Scans are missing.", "count": count, "rows": rows[:LISTED]}
            self._refuse(reading | wrong)

    def _refuse(self, problem: Reply) -> NoReturn:
        rows = [f"  Line {row['line']}: {row['detail']}" for row in problem["rows"]]
        wrong = f"{problem['count']} wrong row{'s' if problem['count'] > 1 else ''}"
        more = ["  …"] if problem["count"] > len({row["line"] for row in problem["rows"]}) else []
        summary = f"Error: nothing was changed, because the sheet has {wrong}."
        echo(*reading_lines(problem), summary, *rows, *more, *_options_for(" ".join(rows)), err=True)
        if self._as_json:
            report(True, problem)
        raise typer.Exit(ERROR_EXIT_CODE)


def _options_for(message: str) -> list[str]:
    return [advice for words, advice in OPTION_FOR.items() if words in message]


def reading_lines(plan: Reply) -> Iterator[str]:
    yield f"Worksheet: {plan['worksheet']}." if plan.get("worksheet") else f"Encoding: {plan['encoding']}."
    taken = (name if heading == name else f"{heading} as {name}" for heading, name in plan["columns"].items())
    yield f"Columns: {', '.join(taken)}."
    if plan["ignored_columns"]:
        yield f"Ignored columns: {', '.join(plan['ignored_columns'])}."
    yield from (f"Warning: {warning}" for warning in plan["warnings"])


def erased_lines(subjects: list[str]) -> list[str]:
    named = ", ".join(dict.fromkeys(subjects))
    return [f"Warning: Erased earlier, and left out: {named}. To bring them back, add --restore-erased."] * bool(named)


def change_lines(plan: Reply) -> Iterator[str]:
    """A plan lists every change. Afterwards, the first ones are enough."""
    shown = plan["changes"][: LISTED if plan["applied"] else None]
    if shown:
        rows = ((each["action"], each["subject_id"], each["display_name"], _differences(each)) for each in shown)
        yield from ("  " + line for line in columns(rows))
    if more := len(plan["changes"]) - len(shown):
        yield f"  and {more} more"
    verbs = ("created", "updated", "deactivated")
    counts = (f"{plan[verb]} {verb if plan['applied'] else 'to ' + verb.removesuffix('d')}" for verb in verbs)
    yield f"Gallery {plan['gallery']} ({plan['time_zone']}): {', '.join(counts)}, {plan['unchanged']} unchanged."


def _differences(change: Reply) -> str:
    if change["action"] == "create":
        return ", ".join(f"{name} {each['after']}" for name, each in change["fields"].items() if name != "display_name")
    return ", ".join(
        f"{name} {each['before'] or '-'} -> {each['after'] or '-'}" for name, each in change["fields"].items()
    )
