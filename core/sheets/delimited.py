"""CSV, with any of the usual separators."""

import codecs
import csv
import io
from collections.abc import Iterator

from nasion.core.base.errors import InputError
from nasion.core.sheets.grid import MAX_TITLE_ROWS, Fit, Grid, Line

SEPARATORS = ",;\t|"
USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those in which Excel saves


def read_delimited(data: bytes, name: str, fit: Fit, encoding: str | None) -> Grid | None:
    """None if no line is the header. A title or Excel's sep= line may stand above it."""
    text, encoding = _decoded(data, name, encoding)
    lines = io.StringIO(text, newline="").readlines()

    def fit_of(start: tuple[int, str]) -> int:
        above, separator = start
        try:
            return fit(next(_lines(lines[above : above + MAX_TITLE_ROWS], above, separator, name))[1])
        except (InputError, StopIteration):
            return 0

    starts = [
        (above, separator)
        for above, line in enumerate(lines[:MAX_TITLE_ROWS])
        for separator in sorted(SEPARATORS, key=line.count, reverse=True)
    ]
    above, separator = best = max(starts, key=fit_of, default=(0, ","))
    if not fit_of(best):
        return None
    below = _lines(lines[above:], above, separator, name)
    return Grid(next(below)[1], below, encoding, open_line=None if text.endswith(("\n", "\r")) else len(lines))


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
            if any(cells):
                yield above + done, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, line {above + done + 1}: this is not CSV ({error}). Look for a stray quote."
        ) from None
