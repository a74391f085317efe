"""CSV, with any of the usual separators."""

import codecs
import csv
import io
from collections.abc import Iterator

from nasion.core.base.errors import InputError
from nasion.core.sheets.grid import MAX_TITLE_ROWS, Grid, IsHeader, Line

SEPARATORS = ",;\t|"
USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those in which Excel saves


def read_delimited(data: bytes, name: str, is_header: IsHeader, encoding: str | None) -> Grid | None:
    """None if no line is the header. A title or Excel's sep= line may stand above it."""
    text, encoding = _decoded(data, name, encoding)
    lines = io.StringIO(text, newline="").readlines()
    for number, line in enumerate(lines[:MAX_TITLE_ROWS]):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            try:
                _, header = next(_lines(lines[number : number + MAX_TITLE_ROWS], number, separator, name))
            except InputError:
                continue
            if is_header(header):
                below = _lines(lines[number:], number, separator, name)
                next(below)
                return Grid(header, below, encoding, open_line=None if text.endswith(("\n", "\r")) else len(lines))
    return None


def _decoded(data: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    if encoding is None:
        found = from_bytes(data, cp_isolation=USUAL_ENCODINGS, threshold=1.0).best()
        if found is None:
            raise InputError(f"{name} is not text in a usual encoding. Name its encoding, or save it as CSV UTF-8.")
        encoding = found.encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff"), codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"{encoding!r} is no encoding. Name one such as utf-8, cp1252 or cp1250.") from None
    except ValueError:
        raise InputError(f"{name} is not in the encoding {encoding!r}. Name another, or leave it out.") from None


def _lines(lines: list[str], above: int, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            done = reader.line_num
            yield above + done, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, line {above + done + 1}: this is not CSV ({error}). Look for a stray quote."
        ) from None
