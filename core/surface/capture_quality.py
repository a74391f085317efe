"""How well a face was captured."""

import numpy as np

from nasion.core.base.arrays import Floats, Integers, Mask
from nasion.core.surface.face import TIP_COLUMN, TIP_ROW, X_MM, Y_MM, Quality
from nasion.core.surface.filling import blur
from nasion.core.surface.reference import MEAN_DEPTH
from nasion.core.surface.regions import EYES, FLANKS, NOSE, ORBITS, TIP, UPPER_FACE

COVERED_MM = 18.0  # what stands further than this from the mean face is something else
# How far the cheeks beside a bare nose may stand out: this much, and more the deeper its hollows, up to a limit. The
# line runs between simulated masks (hollows to 2 mm, cheeks raised by 8 mm or more) and flat, small or smoothed noses.
RAISED_MM, RAISED_PER_HOLLOW, MOST_RAISED_MM = 4.0, 2.0, 14.0
SMOOTH_SKIN = UPPER_FACE & ~EYES & ((np.abs(X_MM) > 22) | (Y_MM[:, None] > 10))
# Turns the median curvature of a map into the standard deviation of a depth camera's noise.
NOISE_PER_RIPPLE = 7.0
AROUND_SKIN = np.s_[TIP_ROW - 96 : TIP_ROW + 32, TIP_COLUMN - 70 : TIP_COLUMN + 71]  # with a margin for blurs of 2.5 mm

# As flat pixel numbers, which are quicker to visit than masks.
_SKIN = np.flatnonzero((SMOOTH_SKIN & (X_MM % 2 == 0) & (Y_MM[:, None] % 2 == 0))[AROUND_SKIN])
_ORBITS = np.flatnonzero(ORBITS)
_EACH_FLANK = np.flatnonzero(FLANKS & (X_MM < 0)), np.flatnonzero(FLANKS & (X_MM > 0))
_PARTS = [(part, int(part.sum())) for part in (UPPER_FACE, NOSE, TIP)]


def ripple(depth: Floats, seen: Mask, sigma_px: float) -> float:
    """The median size of the detail at one scale, on skin that has little of its own."""
    smooth = blur(depth[AROUND_SKIN] - MEAN_DEPTH[AROUND_SKIN], sigma_px)
    skin = _SKIN[seen[AROUND_SKIN].take(_SKIN)]
    sizes = np.abs(smooth.take(skin) - blur(smooth, 1.5 * sigma_px).take(skin))
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 0.0


def _hollow_mm(line: Floats) -> float:
    """The deepest hollow in a line of depths, against what lies 12 mm to either side."""
    return float(((line[:-24] + line[24:]) / 2 - line[12:-12]).max())


def _draped(depth: Floats, heights: Floats) -> bool:
    """Whether cloth or a hand lies over the nose. It fills the hollows and lifts both cheeks, as no flat nose does."""
    raised = min(_mean(heights, flank) for flank in _EACH_FLANK) - _mean(heights, _ORBITS)
    beside = depth[TIP_ROW - 2 : TIP_ROW + 8, TIP_COLUMN - 40 : TIP_COLUMN + 41]
    below = depth[TIP_ROW - 6 : TIP_ROW + 30, TIP_COLUMN - 3 : TIP_COLUMN + 4].T
    hollow_mm = max(_hollow_mm(strip.sum(0) / len(strip)) for strip in (beside, below))
    return raised > min(RAISED_MM + RAISED_PER_HOLLOW * hollow_mm, MOST_RAISED_MM)


def _mean(image: Floats, pixels: Integers) -> float:
    return float(image.take(pixels).sum()) / len(pixels)


def measure(depth: Floats, seen: Mask, spacing_mm: float, camera_pose: Floats | None) -> Quality:
    """`camera_pose` takes the camera's frame to the face's."""
    heights = depth - MEAN_DEPTH
    shown = seen & (np.abs(heights) < COVERED_MM)
    upper_face, nose, tip = (int(np.count_nonzero(shown & part)) / area for part, area in _PARTS)
    angles: list[float | None] = [None] * 3
    if camera_pose is not None:
        x, y, z = camera_pose[:, 3] - [0, 10, -40]  # the camera, from the middle of the face
        (_, _, _), (up_x, up_y, _), (_, _, ahead) = camera_pose[:, :3]
        # A camera looks along z with y down, or against z with y up.
        turns = np.arctan2([-x, -y, up_x], [z, np.hypot(x, z), up_y * np.sign(ahead)])
        angles = [round(float(angle), 1) for angle in np.degrees(turns)]
    return Quality(
        round(spacing_mm, 3),
        round(NOISE_PER_RIPPLE * ripple(depth, seen, 1.0), 3),
        round(upper_face, 3),
        0.0 if _draped(depth, heights) else round(min(nose, tip), 3),
        *angles,
    )
