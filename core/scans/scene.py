"""Joins the placed parts of a glTF or VRML scene into one surface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import UnreadableScan
from nasion.core.scans.checks import checked
from nasion.core.scans.limits import MAX_NUMBERS, MAX_PARTS, MAX_POINTS, MAX_TRIANGLES, within
from nasion.core.scans.polygons import corners_below
from nasion.core.scans.scan import Scan


def placement(shift: Floats, quaternion: Floats, scale: Floats) -> Floats:
    """The 4 x 4 matrix that scales, turns by an (x, y, z, w) quaternion, and then shifts."""
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    matrix[:3, 3] = shift
    return matrix


def refers_elsewhere(kind: str, remedy: str) -> UnreadableScan:
    return UnreadableScan(f"The {kind} file points to another file or address, which is never followed. {remedy}")


def _transformed(points: Floats | Integers, matrix: Floats) -> Floats:
    import cv2  # NumPy is several times slower on rows of three

    return np.asarray(cv2.transform(np.ascontiguousarray(points, np.float64)[None], matrix[:3])[0])


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.vstack(parts)


class Scene:
    """Counts as it goes, because a small file can place one part many times."""

    def __init__(self) -> None:
        self._points: list[NDArray[Any]] = []
        self._triangles: list[Integers] = []
        self._greys: list[Floats | None] = []
        self._visits = self._numbers = self._point_count = self._triangle_count = 0

    def visit(self) -> None:
        self._visits = within(self._visits + 1, MAX_PARTS, "parts")

    def spend(self, numbers: int) -> None:
        self._numbers = within(self._numbers + numbers, MAX_NUMBERS, "numbers")

    def add(self, matrix: Floats, points: Floats | Integers, triangles: Integers | None, grey: Floats | None) -> None:
        self.visit()
        first, self._point_count = self._point_count, within(self._point_count + len(points), MAX_POINTS, "points")
        if triangles is not None and len(triangles):
            self._triangle_count = within(self._triangle_count + len(triangles), MAX_TRIANGLES, "triangles")
            triangles = corners_below(triangles, len(points))
            self._triangles.append(triangles + first if first else triangles)
        if len(points) and not np.array_equal(matrix, np.eye(4)):
            points = _transformed(points, matrix)
        self._points.append(points)
        self._greys.append(grey if grey is not None and len(grey) == len(points) else None)

    def scan(self) -> Scan:
        if not self._points:
            raise UnreadableScan("The scene holds no mesh or point cloud. Export it again with the scan selected.")
        grey = None
        if any(part is not None for part in self._greys):
            parts = zip(self._points, self._greys, strict=True)
            grey = np.concatenate([np.zeros(len(at), np.float32) if part is None else part for at, part in parts])
        return checked(_joined(self._points), _joined(self._triangles) if self._triangles else None, grey)
