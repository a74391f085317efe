"""The frames of a burst as one face."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from nasion.core.surface.capture_quality import measure
from nasion.core.surface.face import Face

FILLED_WEIGHT = 0.01  # of a pixel that a frame did not measure


def fused(faces: Sequence[Face]) -> Face:
    """The mean of the aligned surfaces.

    Its noise is measured afresh. So a model trusts it more only where the frames' errors really differed, which a
    camera's bias in one pose does not.
    """
    if len(faces) == 1:
        return faces[0]
    sums, weights = np.zeros((2, *faces[0].depth.shape), np.float32)
    for face in faces:
        weight = np.maximum(face.seen, np.float32(FILLED_WEIGHT))
        sums += weight * face.depth
        weights += weight
    depth, seen = sums / weights, np.any([face.seen for face in faces], axis=0)
    spacing_mm = median(face.quality.point_spacing_mm for face in faces)
    return replace(faces[0], depth=depth, seen=seen, quality=measure(depth, seen, spacing_mm, None))
