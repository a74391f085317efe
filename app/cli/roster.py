"""Sends a sheet to the service, which reads it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from nasion.app.cli.options import given
from nasion.app.cli.output import ERROR_EXIT_CODE, echo, report
from nasion.app.cli.roster_lines import LISTED, reading_lines
from nasion.app.client.reply import Reply
from nasion.core.base.errors import InputError
from nasion.core.sheets.manifest import paths_in
from nasion.core.sheets.roster import MAX_ROSTER_BYTES, ROSTER
from nasion.core.sheets.sheet import parse_sheet, sheet_bytes

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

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
        self._client, self._gallery, self._options, self._as_json = client, gallery, options, as_json
        self._folder = path.parent
        self._data = sheet_bytes(path, MAX_ROSTER_BYTES)  # once, so that what was shown is what is applied

    def send(self, **fields: object) -> Reply:
        from nasion.app.client.connection import Refusal

        form, files = given(asdict(self._options) | fields), {"sheet": ("sheet", self._data)}
        try:
            plan = self._client.call("POST", "galleries", self._gallery, "roster", data=form, files=files)
        except Refusal as refusal:
            if refusal.code == "wrong_rows":
                self._refuse(refusal.problem)
            raise Refusal(refusal.code, " ".join([str(refusal), *_options_for(str(refusal))])) from None
        if any(path not in self._named_paths for scan in plan["scans"] for path in scan["paths"]):
            raise InputError("The service asks for a file that the sheet does not name. Check --url.")
        return plan

    @cached_property
    def _named_paths(self) -> set[str]:
        """No reply may make this command upload any other file."""
        sheet = parse_sheet(self._data, "", ROSTER, encoding=self._options.encoding, worksheet=self._options.worksheet)
        return {path for row in sheet.rows for path in paths_in(row.cells.get("path", ""))}

    def require_scans(self, plan: Reply) -> None:
        """Only this machine can tell that a file is missing."""
        files = ((scan["line"], self._folder / path) for scan in plan["scans"] for path in scan["paths"])
        if rows := [
            {"line": line, "detail": f"there is no file {file}."} for line, file in files if not file.is_file()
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
