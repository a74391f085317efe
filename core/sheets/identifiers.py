"""Card numbers and subject ids. They are text, but a spreadsheet takes them for numbers, times or dates."""

import re
from collections.abc import Iterable

from nasion.core.base.errors import InputError
from nasion.core.sheets.cells import EXACT_DIGITS, listed

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
MANGLED = {
    "a rounded number": re.compile(r"-?\d([.,]\d+E[+-]?|E[+-])\d+", re.IGNORECASE),
    "a number with separators": re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+([.,]\d+)?"),
    "a decimal number": re.compile(r"\d+\.\d+|\d+,0+|0,\d+"),
    "a time": re.compile(r"\d+:\d\d:\d\d(\s?[AP]M)?|\d+:\d\d\s?[AP]M|\d+:0\d|0\d:\d\d", re.IGNORECASE),
    "a date": re.compile(r"((19|20)\d\d-[01]\d-[0-3]\d|\d\d?([./])\d\d?\3(\d\d){1,2})( \d+:.*)?"),
    "a day of a month": re.compile(rf"\d\d?[-. ]+{MONTH}(-\d+)?|{MONTH}-\d\d", re.IGNORECASE),
}
LITERAL = re.compile(r'="(.*)"|\'(\d.*)')  # the two ways of telling a spreadsheet that it is text
PAST_EXACT = re.compile(rf"(?<![^\s,;|])[1-9]\d{{{EXACT_DIGITS - 1}}}(\d+)(?![^\s,;|])")
AS_TEXT = "Format the column as text, and enter it again. If it is right as it is, put a ' before it."


def identifier(column: str, cell: str) -> str:
    if literal := LITERAL.fullmatch(cell):
        return literal[1] or literal[2] or ""
    for kind, pattern in MANGLED.items():
        if pattern.fullmatch(cell):
            raise InputError(f"{column} is {cell!r}, which a spreadsheet seems to have made into {kind}. {AS_TEXT}")
    return cell


def cards(cell: str) -> list[str]:
    identifier("credentials", cell)  # before its commas are taken to part cards
    if re.fullmatch(r"\d+( +\d+)+", cell):
        raise InputError(f"credentials is {cell!r}. Write one card without spaces, or put a semicolon between cards.")
    return sorted({identifier("credentials", card) for card in listed(cell)} - {""})


def rounded_off(column: Iterable[str]) -> set[str]:
    """The cells whose numbers end in zeros past a spreadsheet's precision, unless another shows that it was kept."""
    tails = {cell: "".join(PAST_EXACT.findall(cell)) for cell in column}
    return set() if any(tail.strip("0") for tail in tails.values()) else {cell for cell in tails if tails[cell]}
