"""Brings a face to the mean face's size, so that a child's eyes lie where an adult's do.

Features are then nearly linear in identity whatever the age, and whatever the error in a camera's focal length.
"""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.descriptors.regional_parameters import Sizing
from nasion.core.surface.face import COLUMNS, ROWS, TIP_COLUMN, TIP_ROW, X_MM, Y_MM, Face
from nasion.core.surface.filling import blur
from nasion.core.surface.least_squares import robust_step
from nasion.core.surface.reference import MEAN_DEPTH
from nasion.core.surface.regions import NOSE, oval

MOST_CHANGE = 0.4


@cache
def _mean_face_terms(sizing: Sizing) -> tuple[Floats, Floats, Floats]:
    """At every fourth pixel of the region: x, y, z, facing and weight; the Jacobian; and the damping."""
    z = blur(MEAN_DEPTH, sizing.smoothing_mm)
    down, right = np.gradient(z)
    (x, y), facing = np.meshgrid(X_MM, Y_MM), 1 / np.sqrt(1 + right**2 + down**2)
    weight = oval(*sizing.region) * (y > sizing.lowest_mm) * (1 + NOSE) / 2 * np.minimum(1, (1.6 * facing) ** 2)
    # Scales and shifts along x and y, and then changes of depth: offset, two tilts, and more or less relief.
    jacobian = np.array([right * x, -down * y, right, -down, np.ones_like(x), x / 50, y / 50, z / 20 + 1]) * facing
    used = weight[::4, ::4] > 0
    points, jacobian = (maps[:, ::4, ::4][:, used] for maps in (np.array([x, y, z, facing, weight]), jacobian))
    damping = np.repeat([*sizing.stiffness, 0, 0.5], 2)
    return np.ascontiguousarray(points, np.float32), np.ascontiguousarray(jacobian, np.float32), damping


def relative_width(face: Face, sizing: Sizing) -> float:
    """By Lucas and Kanade's alignment, with Geman-McClure weights. Height is fitted too, but expressions sway it."""
    (x, y, z, facing, weight), jacobian, damping = _mean_face_terms(sizing)
    depth, warp = blur(face.depth, sizing.smoothing_mm), np.zeros(len(jacobian), np.float32)
    rows = np.vstack([jacobian, np.empty_like(z)])
    for scale_mm in sizing.robust_scales_mm:
        wider, taller, right, up = warp[:4].tolist()
        across, down = x * (1 + wider) + (TIP_COLUMN + right), (TIP_ROW - up) - y * (1 + taller)
        warped = cv2.remap(depth, across[None], down[None], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        gaps = (warped - z) * facing + warp[4:] @ jacobian[4:]
        rows[-1] = warp @ jacobian - gaps  # what the next warp should give
        warp[:] = robust_step(rows, weight, gaps, float(scale_mm), damping)
    return 1 + min(max(float(warp[0]), -MOST_CHANGE), MOST_CHANGE)


def shrunk(face: Face, factor: float) -> Face:
    """Divided by `factor` in x and y, about the tip."""
    source = np.array([[factor, 0, (1 - factor) * TIP_COLUMN], [0, factor, (1 - factor) * TIP_ROW]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    depth, seen = (
        np.asarray(
            cv2.warpAffine(image, source, (COLUMNS, ROWS), flags=flags, borderMode=cv2.BORDER_REPLICATE), np.float32
        )
        for image in (face.depth, face.seen.astype(np.float32))
    )
    return replace(face, depth=depth, seen=seen > 0.5)
