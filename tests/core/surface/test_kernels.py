"""Each tuned kernel against a plain version."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from nasion.core.surface import alignment, candidates, least_squares
from nasion.core.surface.face import TIP_COLUMN, TIP_ROW, X_MM, Y_MM
from nasion.core.surface.placing import REACH_MM, over_face
from nasion.core.surface.reference import ALIGNMENT_TABLE, MEAN_DEPTH, SHAPE_MODES
from nasion.core.surface.regions import UPPER_FACE
from nasion.core.surface.resample import moved, resample
from nasion.core.surface.sampling import cover_triangles, pick, thin, wide_triangles


def test_thinning_gives_each_cells_centroid():
    points = np.random.default_rng(0).normal(0, 20, (5000, 3)).astype(np.float32)
    cells = np.unique(np.floor(points / 8), axis=0, return_inverse=True)[1]
    plain = np.array([points[cells == cell].mean(0) for cell in range(cells.max() + 1)])
    thinned = thin(points, 8.0)
    assert len(thinned) == len(plain)
    assert KDTree(plain).query(thinned)[0].max() < 1e-4


def test_picking_takes_one_point_of_each_stride_and_no_stripes():
    points = np.arange(6400.0)[:, None] * [1, 0, 1]
    picked = pick(points, 5, np.array([-1.0, 0, 0]), 2.0, 3199.5)[:, 0] / 2 - 1
    assert np.array_equal(picked // 5, np.arange(640))
    assert np.bincount(picked.astype(int) % 5).min() > 100


def test_triangles_are_covered_and_huge_ones_are_not():
    vertices = np.array([[0, 0, 0, 0], [9, 0, 0, 1], [0, 9, 0, 0], [900, 0, 0, 0]], np.float32)
    samples = cover_triangles(vertices, np.array([[0, 1, 2], [0, 2, 3]], np.int32), 1.0)
    assert (samples[:, :2].sum(1) < 9).all()
    assert samples[:, 3] == pytest.approx(samples[:, 0] / 9, abs=1e-6)
    inside = np.random.default_rng(0).dirichlet([1, 1, 1], 500) @ vertices[:3, :3]
    assert KDTree(samples[:, :3]).query(inside)[0].max() < 1


def test_a_triangle_is_wide_by_its_longest_edge_as_seen_along_z():
    vertices = np.array([[0, 0, 0], [1, 0, 9], [0, 1, 0], [1.9, 0, 0]], np.float32)
    triangles = np.array([[0, 1, 2], [0, 2, 3], [2, 3, 0], [3, 0, 2]], np.int32)
    assert np.array_equal(wide_triangles(vertices, triangles, 2.0), triangles[1:])


def test_protrusion_is_the_offset_of_two_centroids_along_the_normal(skin):
    cloud = thin(skin.astype(np.float32), candidates.CELL_MM)
    places, directions = candidates.protrusions(cloud, 40)
    nose = np.linalg.norm(places, axis=1).argmin()
    distances = np.linalg.norm(cloud[:, None] - cloud, axis=2)
    near, far = (
        (within := distances < r) @ cloud / within.sum(1)[:, None] for r in (candidates.NEAR_MM, candidates.FAR_MM)
    )
    own = np.linalg.norm(near - places[nose], axis=1).argmin()
    assert places[nose] == pytest.approx(near[own], abs=1e-3)
    assert directions[nose] == pytest.approx((near - far)[own] / np.linalg.norm((near - far)[own]), abs=1e-3)
    assert np.linalg.norm(places[nose]) < 8


@pytest.mark.parametrize("unknowns", [1, 6, 7, 8, 9])
def test_the_robust_step_is_weighted_least_squares(unknowns):
    rng = np.random.default_rng(0)
    rows, weights, misfit = (rng.random(shape, np.float32) for shape in ((unknowns + 1, 70), 70, 70))
    weighted = rows[:-1] * weights / (1 + (misfit / 0.5) ** 2) ** 2
    plain = np.linalg.solve(weighted @ rows[:-1].T + np.eye(unknowns), weighted @ rows[-1])
    assert least_squares.robust_step(rows, weights, misfit, 0.5, np.ones(unknowns)) == pytest.approx(plain, abs=1e-4)
    assert least_squares.misfits(rows, plain) == pytest.approx(rows[-1] - plain @ rows[:-1], abs=1e-5)


def test_icp_undoes_a_known_motion():
    surface = np.stack([*np.meshgrid(X_MM, Y_MM), ALIGNMENT_TABLE[..., 0]], -1)[UPPER_FACE][::7]
    turned = Rotation.from_euler("xyz", [8, -10, 6], degrees=True).apply(surface)
    points = np.ascontiguousarray(turned + np.array([4, -3, 5]), np.float32)
    pose = np.eye(4)[:3]
    for steps in (alignment.SETTLE, alignment.POLISH):
        _, share = alignment.refine(points, pose, ALIGNMENT_TABLE, SHAPE_MODES, steps)
    assert np.abs(points @ pose[:, :3].T + pose[:, 3] - surface).max() < 0.05
    assert share > 0.99


def test_over_face_keeps_what_lies_near_the_mean_face():
    points = np.random.default_rng(0).uniform(-75, 75, (3000, 3))
    gaps = points[:, 2] - MEAN_DEPTH[(TIP_ROW - points[:, 1]).astype(int), (TIP_COLUMN + points[:, 0]).astype(int)]
    kept, near = over_face(np.vstack([points, points + 200]), np.eye(4)[:3])
    assert np.array_equal(np.flatnonzero(near), np.flatnonzero(np.abs(gaps) < REACH_MM))
    assert kept == pytest.approx(points[np.abs(gaps) < REACH_MM], abs=1e-4)


@pytest.mark.parametrize(("spacing_mm", "error_mm"), [(0.6, 0.05), (1.5, 0.1), (3, 0.3)])
def test_resampling_returns_a_known_surface(spacing_mm, error_mm):
    surface = MEAN_DEPTH + 2 * np.sin(X_MM / 9) * np.cos(Y_MM[:, None] / 7)
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(-70, 70, spacing_mm), np.arange(-80, 95, spacing_mm)))
    z = ndimage.map_coordinates(surface, [TIP_ROW - y, TIP_COLUMN + x], order=1)
    depth, seen, _, _ = resample(np.column_stack([x, y, z]).astype(np.float32))
    assert seen[UPPER_FACE].all()
    assert np.quantile(np.abs(depth - surface)[UPPER_FACE], 0.9) < error_mm


def test_a_moved_face_stays_where_it_was_in_the_scan(face):
    shifted = moved(face, np.eye(3), np.array([3.0, 0, 0]))
    assert np.median(np.abs(shifted.depth[:, 3:] - face.depth[:, :-3])[UPPER_FACE[:, 3:]]) < 0.05
    assert shifted.in_scan(np.array([3.0, 0, 0])) == pytest.approx(face.in_scan(np.zeros(3)))
