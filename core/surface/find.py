"""Find the face in a scan of any position, orientation and usual unit.

search.py proposes poses. This module chooses where to search and at which unit, decides whose face counts, and turns
its rough pose into a `Face`.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nasion.core.base.arrays import Floats, Mask
from nasion.core.base.errors import InputError, NoFace
from nasion.core.scans.polygons import among
from nasion.core.scans.scan import Scan
from nasion.core.scans.zone import Zone
from nasion.core.surface.alignment import POLISH, refine
from nasion.core.surface.capture_quality import measure
from nasion.core.surface.face import COLUMNS, TIP_COLUMN, TIP_ROW, Face
from nasion.core.surface.placing import over_face
from nasion.core.surface.quality import refusal
from nasion.core.surface.reference import ALIGNMENT_TABLE, SHAPE_MODES
from nasion.core.surface.regions import UPPER_FACE
from nasion.core.surface.resample import resample
from nasion.core.surface.sampling import cover_triangles, pick, thin, wide_triangles
from nasion.core.surface.search import covered_pose, quick_search, thorough_search
from nasion.core.surface.sighting import (
    A_FACE,
    A_SECOND_FACE,
    CLEAR,
    HEAD_RADIUS_MM,
    SURE,
    Sighting,
    best_odds,
    one_per_head,
)
from nasion.core.surface.zoning import at_the_door, require_inside

Search = Callable[[Scan, Floats, float, float], list[Sighting]]

USUAL_UNITS_MM = (1.0, 10.0, 25.4, 1000.0)
HEAD_MM, LEAST_SCENE_MM, MOST_SCENE_MM = 250.0, 50.0, 30_000.0  # a scan spans something from a nose to a hall
CLEARLY_NEARER_MM = 300.0  # about a step: someone further behind is waiting their turn
FOREGROUND_MM = 500.0  # behind the nearest surface: room for a face, and for anyone who is not clearly behind it
FACE_DEPTH_MM = 60.0  # from the tip of the nose to the cheeks
MOST_POINTS_TO_SEARCH_AGAIN = 2_500_000  # more than a door camera gives; further searches would only delay the refusal
FINE_EDGE_MM = 2.0  # a triangle with no longer edge adds nothing to its corners, on a grid of 1 mm
POLISH_POINTS, POLISH_CELL_MM = 20_000, 3.5  # stored faces were aligned with these, so they must stay


def find_face(scan: Scan, zone: Zone | None = None) -> Face:
    """The one face in a scan or in its `zone`. Without a zone, one that is clearly nearest to the sensor will do."""
    # The 1st, 50th and 99th percentiles of 500 points give the scan's place and size, whatever its stray points.
    sample = np.sort(scan.points[:: len(scan.points) // 500 + 1], axis=0)
    low, middle, high = sample[[len(sample) // 100, len(sample) // 2, -1 - len(sample) // 100]].astype(np.float64)
    units = _likely_units(scan, max(high - low))
    may_search_again = bool(units) and len(scan.points) <= MOST_POINTS_TO_SEARCH_AGAIN

    def sightings(search: Search, units: list[float]) -> list[Sighting]:
        if scan.from_camera:
            return _foreground_first(search, scan, middle, low[2], zone)
        return _in_any_unit(search, scan, middle, units)

    found = sightings(quick_search, units)
    if may_search_again and best_odds(_contenders(scan, found, zone)) < SURE:
        # A face, even a doubtful one, tells the unit better than the scan's size does.
        unit_mm = max(found, key=lambda seen: seen.log_odds).unit_mm if best_odds(found) >= A_FACE else units[0]
        found += sightings(thorough_search, [unit_mm])
    heads = one_per_head(_contenders(scan, found, zone))
    if best_odds(heads[1:]) >= A_SECOND_FACE:
        raise refusal(["several_faces"])
    if best_odds(heads) >= A_FACE:
        if zone:
            _require_in_zone(scan, zone, heads[0].to_face)
        return face_at(scan, heads[0].to_face)
    if zone and (faces := [sighting for sighting in found if sighting.log_odds >= A_FACE]):
        _require_in_zone(scan, zone, min(faces, key=lambda sighting: sighting.distance_mm).to_face)
    if may_search_again and (pose := covered_pose(scan, middle, units[0])) is not None:
        face = face_at(scan, pose, POLISH[:0])  # polishing would pull the mean face's nose to whatever covers this one
        return replace(face, quality=replace(face.quality, nose_coverage=0.0))
    settings = "the intrinsics and depth_unit_mm" if scan.from_camera else "unit_mm (mm, cm, m and inches need none)"
    raise NoFace(
        "No face was found. Look straight at the camera. "
        f"If a face is in view, check {settings}, and that the scan has not been smoothed."
    )


def _likely_units(scan: Scan, extent: float) -> list[float]:
    """The units to try, first the one that makes the scan most nearly the size of a head."""
    if scan.unit_mm or scan.from_camera:
        return [scan.unit_mm or 1.0]
    possible = [unit for unit in USUAL_UNITS_MM if LEAST_SCENE_MM < extent * unit < MOST_SCENE_MM]
    return sorted(possible, key=lambda unit: abs(np.log(extent * unit / HEAD_MM)))


def _in_any_unit(search: Search, scan: Scan, origin: Floats, units: list[float]) -> list[Sighting]:
    """The sightings at the unit that gives the best one. A clear face ends the search."""
    best: list[Sighting] = []
    for unit_mm in units:
        best = max(best, search(scan, origin, unit_mm, np.inf), key=best_odds)
        if best_odds(best) == CLEAR:
            break
    return best


def _foreground_first(
    search: Search, scan: Scan, origin: Floats, nearest_z: float, zone: Zone | None
) -> list[Sighting]:
    """Most of a frame is the room. Search it only if the foreground has no face, or a rival could stand beyond it."""
    unit_mm, farthest = scan.unit_mm or 1.0, nearest_z + FOREGROUND_MM
    if zone:  # beyond it nobody is a rival, and a face only needs to be told to come closer
        found = search(scan, origin, unit_mm, zone.farthest_mm + HEAD_RADIUS_MM)
        return found if best_odds(found) >= A_FACE else found + search(scan, origin, unit_mm, np.inf)
    found = search(scan, origin, unit_mm, farthest)
    faces = [sighting.distance_mm for sighting in found if sighting.log_odds >= A_FACE]
    if min(faces, default=np.inf) + CLEARLY_NEARER_MM + FACE_DEPTH_MM < farthest or scan.points[:, 2].max() <= farthest:
        return found
    return search(scan, origin, unit_mm, np.inf) + found


def _sensor_is_origin(scan: Scan, to_face: Floats) -> bool:
    """A cloud straight from a sensor keeps it at the origin: 15 cm to 5 m before the face, and within 63° of ahead."""
    x, y, z = to_face[:3, 3].tolist()
    return scan.from_camera or (150 < z < 5000 and math.hypot(x, y) < 2 * z)


def _require_in_zone(scan: Scan, zone: Zone, to_face: Floats) -> None:
    if not _sensor_is_origin(scan, to_face):
        raise InputError(
            "This scan does not tell where its camera stood, so it cannot be held to the device's zone. "
            "Send depth frames or the camera's own points, or set the device's zone to null."
        )
    require_inside(zone, to_face)


def _contenders(scan: Scan, found: list[Sighting], zone: Zone | None) -> list[Sighting]:
    """The sightings that may be of the person at the door. Two faces in a zone both are, however far apart."""
    if zone:
        found = at_the_door(zone, found)
        if best_odds(one_per_head(found)[1:]) >= A_SECOND_FACE:
            return found
    return _nearest(scan, found)


def _nearest(scan: Scan, found: list[Sighting]) -> list[Sighting]:
    """The sightings that are not clearly behind another. All of them, where the file does not tell distances.

    A mere hint of a face in front counts: the person behind it must not be taken for the one at the door.
    """
    if any(sighting.log_odds >= A_FACE and not _sensor_is_origin(scan, sighting.to_face) for sighting in found):
        return found
    distances = [sighting.distance_mm for sighting in found if _sensor_is_origin(scan, sighting.to_face)]
    limit = min(distances, default=np.inf) + CLEARLY_NEARER_MM
    return [sighting for sighting in found if sighting.distance_mm < limit]


def _with_triangles(scan: Scan, own: Floats, near: Mask) -> tuple[Floats, Floats | None]:
    """The points and greys to resample: those of `over_face`, and samples of a mesh's wide triangles."""
    greys = None if scan.grey is None else scan.grey[near]
    if scan.triangles is None:
        return own, greys
    triangles = wide_triangles(own, among(scan.triangles, near), FINE_EDGE_MM)
    if greys is None:
        return np.vstack([own, cover_triangles(own, triangles, 1.0)]), None
    samples = cover_triangles(np.column_stack([own, greys]), triangles, 1.0)
    return np.vstack([own, samples[:, :3]]), np.concatenate([greys, samples[:, 3]])


def _count_on_upper_face(points: Floats) -> int:
    """How many points of `over_face` lie on it, judged by some 4,000."""
    stride = len(points) // 4000 + 1
    rows, columns = (TIP_ROW - points[::stride, 1]).astype(int), (TIP_COLUMN + points[::stride, 0]).astype(int)
    return stride * int(np.count_nonzero(UPPER_FACE.take(rows * COLUMNS + columns, mode="clip")))


def face_at(scan: Scan, rough_pose: Floats, steps: Floats = POLISH) -> Face:
    """The face whose pose is roughly known. `rough_pose` (3, 4) takes the scan's points into the face frame."""
    own, near = over_face(scan.points, rough_pose)
    points, greys = _with_triangles(scan, own, near)
    # The last ICP runs on finer cells than the search's, and may use all the modes of shape.
    polish = np.eye(4)
    cells = thin(pick(points, len(points) // POLISH_POINTS + 1, np.zeros(3), 1.0, np.inf), POLISH_CELL_MM)
    refine(cells, polish[:3], ALIGNMENT_TABLE, SHAPE_MODES, steps)
    to_face = polish @ np.vstack([rough_pose, [0, 0, 0, 1]])
    readings = _count_on_upper_face(own)  # spacing is that of the file's own points: triangles add no detail
    points, near = over_face(points, polish[:3], in_place=True)
    depth, seen, grey_map, area = resample(points, None if greys is None else greys[near])
    spacing_mm = math.sqrt(area / max(readings, 1))
    quality = measure(depth, seen, spacing_mm, to_face[:3] if _sensor_is_origin(scan, to_face) else None)
    return Face(depth, seen, quality, np.linalg.inv(to_face), grey_map)
