"""Depth images to points, through a camera's lens."""

import math
from dataclasses import replace

import numpy as np

from nasion.core.base.arrays import Floats, Integers, kernel
from nasion.core.base.errors import InputError, UnreadableScan
from nasion.core.scans.images import decode_tiff
from nasion.core.scans.lens import undistorted
from nasion.core.scans.limits import MAX_POINTS, within
from nasion.core.scans.scan import Frame, Scan, ScanOptions
from nasion.core.scans.source import Source

NEAREST_MM, FARTHEST_MM = 20.0, 20_000.0
FIELD_OF_VIEW_DEGREES = (5, 150)
MAX_PIXEL_ASPECT = 1.5
CENTRE_MARGIN = 0.1  # of the image's width or height


def read_tiff(source: Source) -> Scan:
    return from_depth(decode_tiff(source.data, MAX_POINTS), source.options)


def from_depth(depth: Floats | Integers, options: ScanOptions) -> Scan:
    within(depth.size, MAX_POINTS, "pixels")
    fx, fy, cx, cy = _intrinsics(options, *depth.shape)
    whole = depth.dtype.kind != "f"
    if whole and depth.dtype.itemsize == 2 and _bytes_are_swapped(depth):
        depth = depth.byteswap()
    unit_mm = options.depth_unit_mm or (1.0 if whole or _in_millimetres(depth) else 1000.0)
    saturated = float(np.iinfo(depth.dtype.name).max) if whole else math.inf
    samples = np.require(depth, np.uint16 if depth.dtype == np.uint16 else np.float32, ["C", "W", "A"])
    points = np.empty((depth.size, 3), np.float32)
    nearest, farthest = NEAREST_MM / unit_mm, min(FARTHEST_MM / unit_mm, saturated)
    count = _back_project(samples, nearest, farthest, float(unit_mm), fx, fy, cx, cy, points)
    if count == 0:
        raise UnreadableScan(
            f"No pixel of the depth image lies between {NEAREST_MM:g} mm and {FARTHEST_MM / 1000:g} m "
            f"at {unit_mm:g} mm a unit. "
            "Set depth_unit_mm, or check that it is not disparity, and that the sensor saw the person."
        )
    seen: Floats = points[:count]
    if options.distortion and any(options.distortion):
        height, width = depth.shape
        seen = undistorted(seen, options.distortion, (-cx / fx, -cy / fy, (width - cx) / fx, (height - cy) / fy))
    if options.mirrored:
        seen[:, 0] *= -1
    return Scan(seen, unit_mm=1.0, from_camera=True, frame=Frame(samples, replace(options, depth_unit_mm=unit_mm)))


def _bytes_are_swapped(depth: Floats | Integers) -> bool:
    """Neighbouring pixels lie a few steps apart. With their bytes swapped, they lie hundreds apart."""
    rows = depth[:: len(depth) // 12 + 1].astype(np.uint16)
    left, right = rows[:, :-1], rows[:, 1:]
    differ = (left != right) & (left > 0) & (right > 0)
    left, right = left[differ], right[differ]
    if len(left) < 20 or 2 * np.count_nonzero(np.abs(left.astype(np.int32) - right) < 128) > len(left):
        return False
    # Eight bits that were stretched to sixteen have one idle byte, or two equal ones.
    gaps = np.abs(left.byteswap().astype(np.int32) - right.byteswap())
    return bool(np.median(gaps) < 64 and (left & 255).any())


def _in_millimetres(depth: Floats | Integers) -> bool:
    """Floats are metres, unless next to none could be. A marker or a far plane counts once, as it has one value."""
    sample = depth.flat[:: depth.size // 2000 | 1]
    as_metres = np.count_nonzero((sample > NEAREST_MM / 1000) & (sample < FARTHEST_MM / 1000))
    return len(np.unique(sample[(sample > NEAREST_MM) & (sample < FARTHEST_MM)])) > 1 + 50 * int(as_metres)


@kernel
def _back_project(
    depth: Floats, low: float, high: float, unit_mm: float, fx: float, fy: float, cx: float, cy: float, points: Floats
) -> int:
    count = 0
    across = (np.arange(depth.shape[1]) - cx) / fx
    for row in range(depth.shape[0]):
        down = (row - cy) / fy
        for column in range(depth.shape[1]):
            if low < depth[row, column] < high:
                z = depth[row, column] * unit_mm
                points[count, 0] = across[column] * z
                points[count, 1] = down * z
                points[count, 2] = z
                count += 1
    return count


def _intrinsics(options: ScanOptions, height: int, width: int) -> tuple[float, float, float, float]:
    fx, fy, cx, cy = options.fx, options.fy, options.cx, options.cy
    if fx is None or fy is None or cx is None or cy is None:
        missing = ", ".join(name for name in ("fx", "fy", "cx", "cy") if getattr(options, name) is None)
        raise InputError(f"A depth image needs its camera's intrinsics, in pixels. Missing: {missing}.")
    view = math.degrees(2 * math.atan2(max(width, height) / 2, fx))
    if not FIELD_OF_VIEW_DEGREES[0] <= view <= FIELD_OF_VIEW_DEGREES[1]:
        fault = f"fx = {fx:g} means a field of view of {view:.0f} degrees"
    elif not 1 / MAX_PIXEL_ASPECT <= fy / fx <= MAX_PIXEL_ASPECT:
        fault = f"fx = {fx:g} and fy = {fy:g} should be nearly equal"
    elif not all(CENTRE_MARGIN * size <= at <= (1 - CENTRE_MARGIN) * size for at, size in ((cx, width), (cy, height))):
        fault = f"cx = {cx:g} and cy = {cy:g} should lie near its middle"
    else:
        return float(fx), float(fy), float(cx), float(cy)
    raise InputError(
        f"These intrinsics cannot belong to a {width} x {height} depth image: {fault}. "
        "Give fx, fy, cx and cy in pixels, for the depth stream at this resolution."
    )
