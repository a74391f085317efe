"""The search of a scan for faces, at one guess of its unit, by hypothesise and verify.

Each place that stands out of the thinned cloud (candidates.py) is taken for a nose or an eye socket, and ICP fits the
mean face from there (alignment.py). Poses that fit are verified: by their likeness, and where that leaves doubt, by
their log odds (evidence.py).

ICP reports `fitting`, the weight of the cells that lie on the mean face, and `share`, their part of all cells over it.
A whole face has a `fitting` of 200 to 250. The limits on both only save time: they lie below those of simulated faces.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nasion.core.base.arrays import Floats
from nasion.core.scans.scan import Scan
from nasion.core.surface.alignment import POLISH, SETTLE, pose_from, refine
from nasion.core.surface.candidates import CELL_MM, protrusions
from nasion.core.surface.evidence import HOPELESS, log_odds, rough_log_odds
from nasion.core.surface.likeness import CLEARLY_A_FACE, PROBABLY_A_BROW, cells_over, likeness
from nasion.core.surface.reference import ALIGNMENT_TABLE, MEAN_DEPTH, SHAPE_MODES
from nasion.core.surface.regions import BROW, CORE, alignment_table
from nasion.core.surface.sampling import cover_triangles, pick, thin
from nasion.core.surface.sighting import A_FACE, A_HINT, CLEAR, HEAD_CENTRE, HEAD_RADIUS_MM, SURE, Sighting, best_odds

Fit = tuple[Floats, float, float]  # a pose, with its fitting and share

MOST_CANDIDATES = 40  # a head gives about 20
# Where the candidates of the mean face's nose and eye sockets lie in the face frame.
NOSE_ANCHOR = np.array([0, 0, -3.5])
SOCKET_ANCHORS = np.array([[-21.0, 32, -37], [21, 32, -37]])
CHIN_Y_MM, EYEBROW_Y_MM = -80.0, 42.0

LEAST_FITTING, LEAST_SHARE = 100.0, 0.42  # half of a face
WHOLE_FITTING, LEAST_SHARE_OF_WHOLE = 190.0, 0.33  # teeth, eyeballs and other parts inside a mesh lower the share
PART_FITTING, LEAST_SHARE_OF_PART = 70.0, 0.55  # a third of a face, if little else lies over it
SECOND_LOOK_FITTING = 150.0  # most of a face: it may yet turn out clear, as an unusual face settles slowly
FINISH = np.vstack([SETTLE[2:], POLISH])  # the ICP steps from a pose that is nearly right
FINISH_MAY_GAIN = 2.0  # in log odds
# A prior: most faces at a door are upright and look at the camera, as about one chance pose in twelve does.
UPRIGHT_LOG_ODDS = 2.5

# The modes of shape span adults. A child's face, or a small adult's, fits them once the scan is enlarged.
ENLARGEMENTS = (1.12, 1.0, 1.25)
# A search thins about this many points. The quick one gets two or three to a cell of a near head; a far one needs more.
QUICK_POINTS, THOROUGH_POINTS, MOST_STRIDE = 22_000, 250_000, 5
MOST_CELLS = 600_000  # over 20 m² of surface: at this unit the scan is a hall or a fog, not a person
DENSE_MESH_POINTS_PER_CELL = 20  # with fewer, a mesh's flat parts may have no vertex in a cell


@dataclass(frozen=True)
class _Cloud:
    """A scan thinned to one point a cell, in millimetres from `origin`, a place in it that keeps numbers small."""

    points: Floats
    origin: Floats
    unit_mm: float
    from_camera: bool

    def from_file(self, pose: Floats) -> Floats:
        return np.column_stack([pose[:, :3] * self.unit_mm, pose[:, 3] - pose[:, :3] @ self.origin * self.unit_mm])

    def from_behind(self, pose: Floats) -> bool:
        """Whether the camera would be inside the head, as with a hollow mask."""
        return self.from_camera and bool(self.from_file(pose)[2, 3] < 0)

    def upright(self, pose: Floats) -> bool:
        """Whether the face is within 37° of upright in a camera's frame, and within 45° of looking at the camera."""
        if not self.from_camera:
            return False
        camera = self.from_file(pose)[:, 3]
        return bool(pose[1, 1] < -0.8 and camera[2] > 0.7 * np.linalg.norm(camera))

    def may_bulge(self, place: Floats, direction: Floats) -> bool:
        """A bulge points at the camera, and a hollow away. Without a camera, a candidate may be either."""
        return not self.from_camera or bool(direction @ (place + self.origin * self.unit_mm) < 0)

    def fit(self, place: Floats, forward: Floats, anchor: Floats) -> Fit:
        return pose_from(self.points, place, forward, anchor, ALIGNMENT_TABLE, SHAPE_MODES)


class _Heads:
    """The faces found so far, on whose heads no other need be sought."""

    def __init__(self) -> None:
        self.poses: list[Floats] = []
        self._centres: list[list[float]] = []

    def add(self, pose: Floats) -> None:
        self.poses.append(pose)
        self._centres.append(_head_centre(pose).tolist())

    def hold(self, place: Floats, radius_mm: float = HEAD_RADIUS_MM) -> bool:
        return any(math.dist(place.tolist(), centre) <= radius_mm for centre in self._centres)


def quick_search(scan: Scan, origin: Floats, unit_mm: float, farthest: float) -> list[Sighting]:
    """Each clear face once, and any doubtful ones, among the points whose z is at most `farthest`.

    It looks for noses, and beside a face also for eyes. A clear face's pose decides its stored surface, so the way to
    the first clear face must not change.
    """
    cloud = _thinned(scan, origin, unit_mm, farthest, QUICK_POINTS)
    candidates = list(zip(*protrusions(cloud.points, MOST_CANDIDATES), strict=True))
    faces = _Heads()
    doubtful: list[Fit] = []
    for place, direction in candidates:
        if faces.hold(place) or (faces.poses and not cloud.may_bulge(place, direction)):
            continue
        pose, fitting, share = cloud.fit(place, direction, NOSE_ANCHOR)
        if (
            not _part_fits(fitting, share)
            or cloud.from_behind(pose)
            or faces.hold(_head_centre(pose), HEAD_RADIUS_MM / 2)
        ):
            continue
        if _half_fits(fitting, share) and _is_clear(cloud, pose, not faces.poses and fitting > SECOND_LOOK_FITTING):
            faces.add(pose)
        else:
            doubtful.append((pose, fitting, share))

    found = [Sighting(CLEAR, cloud.from_file(pose)) for pose in faces.poses]
    for pose, fitting, share in sorted(doubtful, key=lambda fit: -fit[1] * fit[2]):
        if not faces.hold(_head_centre(pose)) and (odds := _finish(cloud, pose, fitting, share)) >= A_HINT:
            found.append(Sighting(odds, cloud.from_file(pose)))
            if odds >= SURE:
                faces.add(pose)
    # Someone who looks past a head shows an eye, and maybe no nose. Below the chin it would be the folds of clothes.
    for place, direction in candidates if faces.poses else []:
        if not faces.hold(place) and faces.poses[0][1] @ [*place, 1] > CHIN_Y_MM:
            found += [Sighting(odds, cloud.from_file(pose)) for odds, pose in _as_eye(cloud, place, direction)]
    return found


def thorough_search(scan: Scan, origin: Floats, unit_mm: float, farthest: float) -> list[Sighting]:
    """For when the quick search is not sure: more points, several sizes of face, and eye sockets as well as noses."""
    found: list[Sighting] = []
    for enlargement in ENLARGEMENTS:
        cloud = _thinned(scan, origin, unit_mm * enlargement, farthest, THOROUGH_POINTS)
        true_size = _Cloud(cloud.points / np.float32(enlargement), origin, unit_mm, scan.from_camera)
        sure = _Heads()
        for place, direction in zip(*protrusions(cloud.points, MOST_CANDIDATES), strict=True):
            if sure.hold(place):
                continue
            for odds, pose in (*_as_nose(cloud, place, direction), *_as_eye(cloud, place, direction)):
                if odds >= SURE:
                    sure.add(pose)
                # The size is only an aid. Settle at the true one, where the quick search would have ended.
                rigid = pose / [1, 1, 1, enlargement]
                refine(true_size.points, rigid, ALIGNMENT_TABLE, SHAPE_MODES, FINISH)
                found.append(Sighting(odds, true_size.from_file(rigid)))
        if best_odds(found) >= SURE:
            break
    return found


def covered_pose(scan: Scan, origin: Floats, unit_mm: float) -> Floats | None:
    """The pose of a face whose nose is hidden, by its eyes and brow, so that the person can be told."""
    cloud = _thinned(scan, origin, unit_mm, np.inf, THOROUGH_POINTS)
    table = alignment_table(MEAN_DEPTH, BROW)
    best, best_score = None, PROBABLY_A_BROW
    for place, direction in zip(*protrusions(cloud.points, MOST_CANDIDATES), strict=True):
        for anchor in SOCKET_ANCHORS:
            pose, fitting, share = pose_from(cloud.points, place, -direction, anchor, table, SHAPE_MODES)
            fits = fitting > LEAST_FITTING and share > LEAST_SHARE and not cloud.from_behind(pose)
            if fits and (score := likeness(cells_over(cloud.points, pose, BROW))) >= best_score:
                best, best_score = cloud.from_file(pose), score
    return best


def _half_fits(fitting: float, share: float) -> bool:
    return fitting >= LEAST_FITTING and share >= (LEAST_SHARE if fitting < WHOLE_FITTING else LEAST_SHARE_OF_WHOLE)


def _part_fits(fitting: float, share: float) -> bool:
    return _half_fits(fitting, share) or (fitting >= PART_FITTING and share >= LEAST_SHARE_OF_PART)


def _is_clear(cloud: _Cloud, pose: Floats, second_look: bool) -> bool:
    """A second look improves `pose` in place."""
    score = likeness(cells_over(cloud.points, pose, CORE))
    if score < CLEARLY_A_FACE and second_look:
        for steps in (SETTLE, POLISH):
            refine(cloud.points, pose, ALIGNMENT_TABLE, SHAPE_MODES, steps)
        score = likeness(cells_over(cloud.points, pose, CORE))
    return score >= CLEARLY_A_FACE


def _finish(cloud: _Cloud, pose: Floats, fitting: float, share: float) -> float:
    """Improve a doubtful pose in place, unless it is hopeless, and give its log odds."""
    if rough_log_odds(cloud.points, pose, fitting, share) + FINISH_MAY_GAIN < HOPELESS:
        return -np.inf
    odds = log_odds(cloud.points, pose, *refine(cloud.points, pose, ALIGNMENT_TABLE, SHAPE_MODES, FINISH))
    if not cloud.upright(pose):
        return odds
    if A_HINT <= odds + UPRIGHT_LOG_ODDS < SURE:  # a fringe may be what spoils the fit: try without the forehead
        below = cloud.points[cloud.points @ pose[1, :3] + pose[1, 3] < EYEBROW_Y_MM]
        again = pose.copy()
        odds = max(odds, log_odds(below, again, *refine(below, again, ALIGNMENT_TABLE, SHAPE_MODES, FINISH)))
    return odds + UPRIGHT_LOG_ODDS


def _as_nose(cloud: _Cloud, place: Floats, direction: Floats) -> Iterator[tuple[float, Floats]]:
    if cloud.may_bulge(place, direction):
        yield from _verified(cloud, place, direction, NOSE_ANCHOR)


def _as_eye(cloud: _Cloud, place: Floats, direction: Floats) -> Iterator[tuple[float, Floats]]:
    if cloud.may_bulge(place, -direction):
        for anchor in SOCKET_ANCHORS:
            yield from _verified(cloud, place, -direction, anchor)


def _verified(cloud: _Cloud, place: Floats, forward: Floats, anchor: Floats) -> Iterator[tuple[float, Floats]]:
    """The log odds and pose of the face, if there is one, that has its `anchor` at `place`."""
    pose, fitting, share = cloud.fit(place, forward, anchor)
    if (
        _part_fits(fitting, share)
        and not cloud.from_behind(pose)
        and (odds := _finish(cloud, pose, fitting, share)) >= A_FACE
    ):
        yield odds, pose


def _head_centre(pose: Floats) -> Floats:
    return np.asarray((HEAD_CENTRE - pose[:, 3]) @ pose[:, :3])


def _thinned(scan: Scan, origin: Floats, unit_mm: float, farthest: float, most_points: int) -> _Cloud:
    in_range = 101 * int(np.count_nonzero(scan.points[::101, 2] <= farthest))  # a prime step avoids an image's columns
    stride = min(in_range // most_points + 1, MOST_STRIDE)
    points = thin(pick(scan.points, stride, origin, unit_mm, farthest), CELL_MM)
    if len(points) > MOST_CELLS:
        points = points[:0]
    elif scan.triangles is not None and len(scan.points) <= DENSE_MESH_POINTS_PER_CELL * len(points):
        vertices = pick(scan.points, 1, origin, unit_mm, np.inf)
        points = thin(cover_triangles(vertices, scan.triangles, CELL_MM / 2), CELL_MM)
    return _Cloud(points, origin, unit_mm, scan.from_camera)
