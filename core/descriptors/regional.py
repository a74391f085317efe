"""What the fusion model sees of a face: maps of depth and normals, the nasal patches, its size and its outline."""

from functools import cache

import cv2
import numpy as np

from nasion.core.base.arrays import Floats, Mask, kernel
from nasion.core.descriptors.gabor import GaborBank, gabor_normals
from nasion.core.descriptors.patches import patch_centres, patch_histograms
from nasion.core.descriptors.regional_parameters import Outline, RegionalParameters
from nasion.core.descriptors.sizing import relative_width, shrunk
from nasion.core.surface.canvas import Canvas
from nasion.core.surface.capture_quality import ripple
from nasion.core.surface.face import TIP_COLUMN, TIP_ROW, X_MM, Y_MM, Face
from nasion.core.surface.filling import blur
from nasion.core.surface.reference import MEAN_DEPTH
from nasion.core.surface.regions import oval

MEAN_COARSE = np.asarray(cv2.pyrDown(MEAN_DEPTH), np.float32)


@kernel
def _normals(depth: Floats, pixel_mm: float) -> Floats:
    """(2, rows, columns): x and y of the unit normals, by central differences. The map is mirrored at its border."""
    (rows, columns), across_mm = depth.shape, np.float32(2 * pixel_mm)
    normals = np.empty((2, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            x = depth[row, column + 1] - depth[row, column - 1] if 0 < column < columns - 1 else np.float32(0)
            y = depth[row + 1, column] - depth[row - 1, column] if 0 < row < rows - 1 else np.float32(0)
            length = np.sqrt(across_mm**2 + x * x + y * y)
            normals[0, row, column], normals[1, row, column] = x / length, y / length
    return normals


@cache
def _facing() -> Floats:
    """The z of the mean face's normals, on the 2 mm grid."""
    return np.asarray(np.sqrt(1 - (_normals(MEAN_COARSE, 2) ** 2).sum(0)))


def regional_features(face: Face, parameters: RegionalParameters) -> dict[str, Floats]:
    features = {}
    if parameters.outline:
        features["outline"] = _outline(face, parameters.outline)
    if parameters.sizing:
        width = relative_width(face, parameters.sizing)
        face, features["size"] = shrunk(face, width), np.array([width - 1], np.float32)
    coarse, inside = np.asarray(cv2.pyrDown(face.depth), np.float32), face_region(parameters)
    nose = _nose(face.depth, parameters)
    normals, centres = gabor_normals(nose, GaborBank(*parameters.bank)), nose.snap(_patch_places(parameters))
    histograms = patch_histograms(nose, normals, centres, parameters.patch_radius_mm, parameters.patch_bins)
    return features | {
        "depth": ((coarse - MEAN_COARSE) * _facing())[inside],
        "normals": _normals(coarse, 2).reshape(2, -1).compress(inside.ravel(), axis=1).ravel(),
        "patches": np.sqrt(histograms).ravel(),
    }


def scan_state(face: Face, parameters: RegionalParameters) -> Floats:
    """How the face was captured, and not whose it is: spacing, noise at two scales, and where it was seen."""
    shown = cv2.resize(face.seen.astype(np.float32), parameters.state_grid, interpolation=cv2.INTER_AREA)
    sizes = [face.quality.point_spacing_mm, face.quality.noise_mm, ripple(face.depth, face.seen, parameters.ripple_px)]
    return np.concatenate([np.log(np.add(sizes, 0.01)), shown.ravel()], dtype=np.float32)


@cache
def face_region(parameters: RegionalParameters) -> Mask:
    """On the 2 mm grid."""
    return oval(*parameters.face)[::2, ::2].copy()


def _outline(face: Face, outline: Outline) -> Floats:
    half_width, lowest, highest = outline.window_mm
    smooth = blur(np.asarray(cv2.pyrDown(cv2.pyrDown(face.depth))), outline.smoothing_mm / 4)
    rows, columns = (Y_MM[::4] > lowest) & (Y_MM[::4] <= highest), np.abs(X_MM[::4]) <= half_width
    return _normals(smooth, 4)[:, rows][:, :, columns].ravel()


def _nose(depth: Floats, parameters: RegionalParameters) -> Canvas:
    left, top, width, height = parameters.nose_window_mm
    return Canvas(np.ascontiguousarray(depth[TIP_ROW - top :, TIP_COLUMN + left :][:height, :width]), left, top, 1.0)


@cache
def _patch_places(parameters: RegionalParameters) -> Floats:
    """The frame is the nose's, so the mean face's landmarks serve. On noisy scans they are steadier than measured."""
    return patch_centres(_nose(MEAN_DEPTH, parameters), np.array(parameters.landmarks, np.float32))
