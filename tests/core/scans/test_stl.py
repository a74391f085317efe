import numpy as np
import pytest

from nasion.core.scans.stl import BATCH, _weld


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("facets", [1, BATCH, BATCH + 1, 20 * BATCH + 7])
def test_welding_numbers_vertices_as_a_dictionary_does(kind, facets):
    rng = np.random.default_rng(facets)
    points = rng.normal(size=(facets // 2 + 3, 3)).astype(kind)
    bits = points[rng.integers(len(points), size=(facets, 3))].view(f"u{points.itemsize}")
    numbers = {}
    plain = [[numbers.setdefault(tuple(corner), len(numbers)) for corner in facet] for facet in bits.tolist()]
    vertices, triangles = _weld(bits)
    assert triangles.tolist() == plain
    assert list(map(tuple, vertices.tolist())) == list(numbers)


def test_loose_triangles_keep_their_corners_when_the_table_fills():
    bits = np.random.default_rng(0).normal(size=(9000, 3, 3)).astype(np.float32).view(np.uint32)
    vertices, triangles = _weld(bits)
    assert np.array_equal(vertices[triangles], bits)
