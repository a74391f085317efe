"""Scans to time: those of a manifest, one of them at any density or as a burst, and heads in any pose."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter
from scipy.spatial.transform import Rotation

from harness.writers import Capture, Upload
from nasion.core.base.arrays import Floats
from nasion.core.lab.simulation.scan_files import ply_of
from nasion.core.scans.read import read_file
from nasion.core.scans.scan import Scan, ScanOptions
from nasion.core.sheets.manifest import Entry, read_manifest
from nasion.core.surface.find import find_face

DISTANCE_MM, PIXEL_MM, VIEW_PIXELS = 600.0, 1.0, 320
NOISE_MM = 0.05
FRAME_ROWS, FRAME_COLUMNS, WALL_MM, FRAME_NOISE_MM, SWAY_PIXELS = 480, 640, 1800.0, 0.4, 3


@dataclass(frozen=True)
class Person:
    subject: str
    gallery: Entry
    probes: list[Entry]


def people_of(manifest: Path, count: int) -> list[Person]:
    entries = read_manifest(manifest)
    galleries = {entry.subject: entry for entry in entries if entry.role == "gallery"}
    people = [
        Person(subject, gallery, [entry for entry in entries if (entry.subject, entry.role) == (subject, "probe")])
        for subject, gallery in galleries.items()
    ]
    return [person for person in people if person.probes][:count]


def upload_of(entry: Entry) -> Upload:
    return Upload(entry.path.read_bytes(), entry.path.name, entry.options)


def frontal_depth(entry: Entry) -> Floats:
    """The whole scan as a camera in front of the face would see it, with NaN for no reading."""
    scan = read_file(entry.path, entry.options)
    to_face = np.linalg.inv(find_face(scan).to_scan)
    x, y, z = (scan.points @ to_face[:3, :3].T + to_face[:3, 3]).T
    away = DISTANCE_MM - z
    pixels = np.rint(np.array([-y, x]) / away * DISTANCE_MM / PIXEL_MM + (VIEW_PIXELS - 1) / 2).astype(int)
    inside = ((pixels >= 0) & (pixels < VIEW_PIXELS)).all(axis=0)
    depth = np.full((VIEW_PIXELS, VIEW_PIXELS), np.inf)
    np.minimum.at(depth, tuple(pixels[:, inside]), away[inside])
    gap, nearest = distance_transform_edt(np.isinf(depth), return_indices=True)
    return np.where(gap < 2, median_filter(depth[tuple(nearest)], 3), np.nan)


def capture_of(depth: Floats, points: int) -> Capture:
    """`frontal_depth` with about so many readings."""
    rng = np.random.default_rng(points)
    side = round(VIEW_PIXELS * np.sqrt(points / np.isfinite(depth).sum()))
    resized = cv2.resize(np.nan_to_num(depth, nan=float(np.nanmax(depth))), (side, side))
    seen = cv2.resize(np.isfinite(depth).astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
    focal, centre = DISTANCE_MM / PIXEL_MM * side / VIEW_PIXELS, (side - 1) / 2
    camera = ScanOptions(fx=focal, fy=focal, cx=centre, cy=centre)
    return Capture(seen * (resized + rng.normal(0, NOISE_MM, resized.shape)), camera)


def frames_of(depth: Floats, count: int) -> Iterator[Capture]:
    """`frontal_depth` before a wall, as a burst of 640 x 480 frames. The head sways, and each has its own noise."""
    rng = np.random.default_rng(0)
    focal = DISTANCE_MM / PIXEL_MM
    camera = ScanOptions(fx=focal, fy=focal, cx=(FRAME_COLUMNS - 1) / 2, cy=(FRAME_ROWS - 1) / 2)
    for _ in range(count):
        frame = np.full((FRAME_ROWS, FRAME_COLUMNS), WALL_MM)
        top, left = (np.array(frame.shape) - VIEW_PIXELS) // 2 + rng.integers(-SWAY_PIXELS, SWAY_PIXELS + 1, 2)
        frame[top : top + VIEW_PIXELS, left : left + VIEW_PIXELS] = np.nan_to_num(depth, nan=WALL_MM)
        yield Capture(frame + rng.normal(0, FRAME_NOISE_MM, frame.shape), camera)


def turned_heads(path: Path, count: int) -> Iterator[Upload]:
    """A mesh or cloud as binary PLY in mm, turned at random and moved from the origin."""
    scan, rng = read_file(path), np.random.default_rng(0)
    millimetres = scan.points / np.linalg.norm(find_face(scan).to_scan[:3, 0])
    for turn in Rotation.random(count, rng=rng):
        points = turn.apply(millimetres) + rng.normal(0, 300, 3)
        yield Upload(ply_of(Scan(points, scan.triangles)), "head.ply")
