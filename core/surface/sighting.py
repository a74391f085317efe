"""A pose that may be a face's, and how sure one must be to act on it."""

import math
from typing import NamedTuple

import numpy as np

from nasion.core.base.arrays import Floats

# Levels of log odds, set on the simulated frames to which evidence.py was fitted.
A_HINT = -3.0  # most faces in a mask reach this, and so do many lumpy things
A_FACE = 0.5  # under 1% of the hardest faces fall short, and about 3% of the most face-like lumps pass
A_SECOND_FACE = 3.0  # above all hair and shoulders, which would otherwise shut out a person who is alone
SURE = 5.0  # above wrong poses on a face, so that no better one need be sought
CLEAR = np.inf  # its likeness alone settles it

# In the face frame, a ball that holds a head with its ears and hair. Two heads' centres are further apart than this.
HEAD_CENTRE, HEAD_RADIUS_MM = np.array([0, 10, -85]), 135.0


class Sighting(NamedTuple):
    log_odds: float
    to_face: Floats  # (3, 4), from the file's coordinates and unit

    @property
    def distance_mm(self) -> float:
        """From the file's origin to the tip of the nose."""
        return math.hypot(*self.to_face[:, 3].tolist())

    @property
    def unit_mm(self) -> float:
        return float(np.linalg.norm(self.to_face[0, :3]))

    def apart_mm(self, other: "Sighting") -> float:
        """Between the centres of the two heads."""
        centre = np.linalg.solve(other.to_face[:, :3], HEAD_CENTRE - other.to_face[:, 3])
        return float(np.linalg.norm(self.to_face[:, :3] @ centre + self.to_face[:, 3] - HEAD_CENTRE))


def best_odds(found: list[Sighting]) -> float:
    return max((sighting.log_odds for sighting in found), default=-np.inf)


def one_per_head(found: list[Sighting]) -> list[Sighting]:
    """Non-maximum suppression: the best sighting of each head, best first. Of equals, the earlier wins."""
    kept: list[Sighting] = []
    for sighting in sorted(found, key=lambda sighting: -sighting.log_odds):
        # A wrong pose misplaces the head's centre. Clear ones do not, so two of them may be cheek to cheek.
        least_mm = HEAD_RADIUS_MM / 2 if sighting.log_odds == CLEAR else HEAD_RADIUS_MM
        if all(sighting.apart_mm(other) >= least_mm for other in kept):
            kept.append(sighting)
    return kept
