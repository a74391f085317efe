"""What every reader returns, and what a user may say about a file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # client commands need the options, and should not wait for NumPy
    from nasion.core.base.arrays import Floats, Integers


@dataclass(frozen=True)
class ScanOptions:
    unit_mm: float | None = None
    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    depth_unit_mm: float | None = None
    distortion: tuple[float, ...] | None = None  # OpenCV's k1, k2, p1, p2[, k3[, k4, k5, k6]]
    mirrored: bool | None = None  # flipped left to right; the fields above describe the picture as it is sent


@dataclass(frozen=True)
class Frame:
    """A depth image and how it was read, so that it can be read another way."""

    depth: Floats  # (H, W), in steps of depth_unit_mm; integers if the file's are
    options: ScanOptions


@dataclass(frozen=True)
class Scan:
    """A surface in the file's own coordinates and unit. Readers check it once; later stages trust it."""

    points: Floats  # (N, 3), C-contiguous float32 or float64, all finite, without "no reading" markers
    triangles: Integers | None = None  # (M, 3) C-contiguous int32, all in range, wound either way
    grey: Floats | None = None  # (N,) float32 in 0..1, from vertex colours or the mesh's image
    unit_mm: float | None = None  # None: to be worked out from the size of the face
    from_camera: bool = False  # a depth image: mm, x right, y down, z away from a camera at the origin
    frame: Frame | None = field(default=None, repr=False)
