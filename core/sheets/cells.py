"""What a cell's text means."""

import math
import re

from nasion.core.base.errors import InputError

EXACT_DIGITS = 15  # a spreadsheet keeps no more of a number
UNCALCULATED = "#FORMULA!"  # stands for a workbook's formula that has no saved result
STRUCK_OUT = "#STRUCK!"  # stands for a workbook's value with a line through it
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NAME\?|[A-Z/0_]+!|#+)")  # a row of hashes is a column too narrow
SEPARATOR = re.compile(r"[,;|\r\n]")
TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "active"), True),
    **dict.fromkeys(("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "inactive"), False),
}


def calculated(column: str, cell: str) -> str:
    """The cell, unless a spreadsheet's error stands in place of its value."""
    if cell == UNCALCULATED:
        raise InputError(f"{column} is a formula with no saved result. Open the file in a spreadsheet, and save it.")
    if cell == STRUCK_OUT:
        raise InputError(f"{column} is struck through. Delete what no longer holds, or take the line off it.")
    if SPREADSHEET_ERROR.fullmatch(cell):
        raise InputError(f"{column} is {cell!r}, a spreadsheet's error. Mend the cell, and save the file again.")
    return cell


def truth(column: str, cell: str) -> bool:
    if cell.lower() not in TRUTHS:
        raise InputError(f"{column} is {cell!r}. Write true or false, or yes or no.")
    return TRUTHS[cell.lower()]


def number(column: str, cell: str) -> float:
    """With a decimal point or comma."""
    if re.fullmatch(r"[1-9],\d{3}", cell):
        raise InputError(
            f"{column} is {cell}, which could be {cell.replace(',', '')} or {cell.replace(',', '.')}. Write one."
        )
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{column} is {cell!r}. Write a plain number.")
    return value


def listed(cell: str) -> list[str]:
    """Several values in one cell."""
    return [value for part in SEPARATOR.split(cell) if (value := part.strip())]
