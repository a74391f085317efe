"""PLY, as text or binary of either byte order."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Integers, kernel
from nasion.core.base.errors import InputError, UnreadableScan
from nasion.core.scans.checks import HUGE, checked
from nasion.core.scans.images import grey_at, grey_of_colours, photograph_beside
from nasion.core.scans.limits import MAX_HEADER_BYTES, MAX_NUMBERS, MAX_POINTS, within
from nasion.core.scans.polygons import from_terminated, triangulate
from nasion.core.scans.scan import Scan
from nasion.core.scans.source import Source, cut_short, too_long
from nasion.core.scans.tokens import numbers, refuse_cut_line

Values = NDArray[Any]

ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
C_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
SIZED_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64", "double")
TYPES = {name: np.dtype(code) for name, code in (C_TYPES | {name: name for name in SIZED_TYPES}).items()}
HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r)")


@dataclass
class Element:
    name: str
    rows: int
    types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    length_types: dict[str, np.dtype[Any]] = field(default_factory=dict)  # of the properties that are lists


class Table:
    """One element's rows. The body is bytes or, for a text file, its numbers: then each value is one item long."""

    def __init__(self, element: Element, body: Values, order: str) -> None:
        self.element, self.body, self.order = element, body, order
        self.names = list(element.types)
        self.sizes = np.array(
            [(self._size(element.length_types.get(name)), self._size(element.types[name])) for name in self.names],
            np.int64,
        ).reshape(-1, 2)
        self.length = element.rows * int(self.sizes[:, 1].sum())
        self.even = self._even_lists()
        if self.even is not None:
            self.length = self.even.size
        elif element.length_types:
            self.length = self._walk(-1, np.empty(0, np.int32), np.empty(0, body.dtype))[0]
        if not 0 <= self.length <= len(body):
            raise cut_short("PLY")

    def _even_lists(self) -> Values | None:
        """The rows as a matrix, if each is just a list of the same length: the usual faces, which need no walk."""
        if self.sizes[:, 0].tolist() != [1] or not len(self.body) or self.body[0] not in (3, 4):
            return None
        width = 1 + int(self.body[0]) * int(self.sizes[0, 1])
        rows = self.body[: self.element.rows * width]
        fits = 0 < len(rows) == self.element.rows * width and (rows[::width] == self.body[0]).all()
        return rows.reshape(-1, width) if fits else None

    def _size(self, kind: np.dtype[Any] | None) -> int:
        return 0 if kind is None else kind.itemsize if self.order else 1

    def _type(self, name: str) -> np.dtype[Any]:
        return (
            self.element.types[name].newbyteorder(">" if self.order == ">" else "<") if self.order else self.body.dtype
        )

    def _walk(self, wanted: int, lengths: Integers, items: Values) -> tuple[int, int]:
        return _walk(self.body, self.element.rows, self.sizes, self.order == ">", wanted, lengths, items)

    def lists(self, name: str) -> tuple[Integers, Values]:
        """How many values each row has of a property, and all those values."""
        if self.even is not None:
            whole_lists = self.even[:, 1:].view(f"V{self.even[0, 1:].nbytes}")  # copied as one item each, not by corner
            return self.even[:, 0], whole_lists.ravel().view(self._type(name))
        lengths, items = np.empty(self.element.rows, np.int32), np.empty(self.length, self.body.dtype)
        return lengths, items[: self._walk(self.names.index(name), lengths, items)[1]].view(self._type(name))

    def columns(self, *names: str) -> Values | None:
        """Plain properties side by side: a view, where they lie so in the file."""
        if not all(name in self.names and name not in self.element.length_types for name in names):
            return None
        if self.element.length_types or not self.length:
            return np.column_stack([self.lists(name)[1] for name in names])
        rows = self.body[: self.length].reshape(self.element.rows, -1)
        starts = [0, *np.cumsum(self.sizes[:, 1]).tolist()]
        places = [self.names.index(name) for name in names]
        if places == list(range(places[0], places[-1] + 1)) and len({self._type(name) for name in names}) == 1:
            return rows[:, starts[places[0]] : starts[places[-1] + 1]].view(self._type(names[0]))
        return np.hstack([rows[:, starts[at] : starts[at + 1]].view(self._type(self.names[at])) for at in places])


@kernel
def _walk(
    body: Values, rows: int, sizes: Integers, big_endian: bool, wanted: int, lengths: Integers, items: Values
) -> tuple[int, int]:
    """Step through rows with lists, copying one property. Returns their end (-1 if cut short) and the items copied."""
    at = copied = 0
    for row in range(rows):
        for place in range(len(sizes)):
            prefix, size = sizes[place, 0], sizes[place, 1]
            if at + prefix > len(body):
                return -1, 0
            length = 0.0 if prefix else 1.0
            for digit in range(prefix):
                length = 256 * length + body[at + (digit if big_endian else prefix - 1 - digit)]
            at += prefix
            if not 0 <= length * size <= len(body) - at:
                return -1, 0
            span = int(length) * size
            if place == wanted:
                lengths[row] = int(length)
                for item in range(span):
                    items[np.uint64(copied + item)] = body[np.uint64(at + item)]
                copied += span
            at += span
    return at, copied


def read_ply(source: Source) -> Scan:
    data = source.data
    end = HEADER_END.search(data, 0, MAX_HEADER_BYTES)
    if end is None:
        raise UnreadableScan("The PLY header has no end_header line: the file may be truncated. Export it again.")
    order, elements = _header(data[: end.start()])
    if order:
        tables = _binary_tables(data, end.end(), elements, order)
    else:
        refuse_cut_line(data, "PLY")
        tables, rest = _tables(numbers(data, "PLY", end.end())[0], elements, order)
        if len(rest):
            raise too_long("PLY")
    points = _points(tables)
    grey = _grey(source, data[: end.start()], tables, len(points)) if source.texture else None
    return checked(points, _triangles(tables), grey)


def _header(header: bytes) -> tuple[str, list[Element]]:
    order, elements = None, list[Element]()
    for number, line in enumerate(header.lower().splitlines(), 1):
        match line.decode("latin-1").split():
            case ["format", name, *_] if name in ORDERS:
                order = ORDERS[name]
            case ["element", name, rows] if rows.isdecimal() and len(rows) < 19:
                elements.append(Element(name, int(rows)))
            case ["property", *kinds, name] if elements and _is_type(kinds):
                name = f"{name} {number}" if name in elements[-1].types else name
                elements[-1].types[name] = TYPES[kinds[-1]]
                if len(kinds) == 3:
                    elements[-1].length_types[name] = TYPES[kinds[1]]
            case ["format" | "element" | "property", *_]:
                raise UnreadableScan(f"Line {number} of the PLY header is not valid. Export the scan again.")
    within(sum(each.rows * len(each.types) for each in elements if each.length_types), MAX_NUMBERS, "numbers")
    if order is None:
        raise UnreadableScan("The PLY header has no format line. Export the scan again.")
    return order, elements


def _is_type(words: list[str]) -> bool:
    if len(words) == 3:
        return words[0] == "list" and words[1] in TYPES and TYPES[words[1]].kind != "f" and words[2] in TYPES
    return len(words) == 1 and words[0] in TYPES


def _tables(body: Values, elements: list[Element], order: str) -> tuple[dict[str, Table], Values]:
    tables = {}
    for element in elements:
        tables[element.name] = table = Table(element, body, order)
        body = body[table.length :]
    return tables, body


def _binary_tables(data: bytes, start: int, elements: list[Element], order: str) -> dict[str, Table]:
    """A blank line may follow the header, but the body too may begin with such a byte: its length tells which."""
    blanks = len(data[start : start + 4]) - len(data[start : start + 4].lstrip(b"\r\n"))
    fits = []
    refusal: InputError = too_long("PLY")
    for at in range(start, start + blanks + 1):
        try:
            tables, rest = _tables(np.frombuffer(data, np.uint8, offset=at), elements, order)
        except InputError as error:
            refusal = error if at == start else refusal
            continue
        if len(rest) <= 4 and not rest.tobytes().strip():
            fits.append(tables)
    if not fits:
        raise refusal
    return fits[0] if len(fits) == 1 else max(fits, key=_plausible_values)


def _plausible_values(tables: dict[str, Table]) -> int:
    """With a line end after the body too, two starts fit. Read from the wrong one, exponents are random."""
    sizes = np.abs(_points(tables))
    return int(np.count_nonzero((sizes > 1e-6) & (sizes < HUGE)))


def _points(tables: dict[str, Table]) -> Values:
    if "vertex" in tables:
        within(tables["vertex"].element.rows, MAX_POINTS, "points")
        if (points := tables["vertex"].columns("x", "y", "z")) is not None:
            return points
    raise UnreadableScan("The PLY file has no vertices with x, y and z. Export the scan as points or a mesh.")


def _corner_lists(tables: dict[str, Table], element: str) -> tuple[Integers, Values] | None:
    for name in ("vertex_indices", "vertex_index"):
        if element in tables and name in tables[element].element.length_types:
            return tables[element].lists(name)
    return None


def _triangles(tables: dict[str, Table]) -> Integers | None:
    if faces := _corner_lists(tables, "face"):
        return triangulate(*faces)
    if strips := _corner_lists(tables, "tristrips"):
        return from_terminated(np.insert(strips[1].astype(np.float64), np.cumsum(strips[0]), -1), strips=True)
    return None


def _grey(source: Source, header: bytes, tables: dict[str, Table], count: int) -> Values | None:
    vertices = tables["vertex"]
    named = re.search(rb"(?i)comment +TextureFile +([^\r\n]+)", header)
    image = photograph_beside(source, named[1].decode(errors="replace")) if named else None
    if image is not None:
        for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
            if (uv := vertices.columns(*names)) is not None:
                return grey_at(image, uv.astype(np.float64))
        if (faces := _corner_lists(tables, "face")) and "texcoord" in tables["face"].names:
            corners, uv = faces[1].astype(np.int64), tables["face"].lists("texcoord")[1]
            if len(uv) == 2 * len(corners) and ((corners >= 0) & (corners < count)).all():
                grey = np.zeros(count, np.float32)
                grey[corners] = grey_at(image, uv.reshape(-1, 2).astype(np.float64))
                return grey
    for names3 in (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")):
        if (colours := vertices.columns(*names3)) is not None:
            return grey_of_colours(colours)
    return None
