import numpy as np
import pytest

from nasion.core.matching.products import Quantised, Skyline, project


@pytest.mark.parametrize("rows", range(1, 10))
def test_projecting_is_a_matrix_product(rows):
    rng = np.random.default_rng(rows)
    axes, features = rng.integers(-127, 128, (rows, 70), np.int8), rng.random(70, np.float32)
    assert project(axes, features) == pytest.approx(axes @ features, abs=1e-3)


@pytest.mark.parametrize("density", [0, 0.05, 1])
@pytest.mark.parametrize("compact", [Quantised, Skyline])
def test_a_compact_matrix_multiplies_as_the_plain_one_does(compact, density):
    rng = np.random.default_rng(0)
    matrix, rows = rng.random((30, 20), np.float32) * (rng.random((30, 20)) < density), rng.random((3, 30), np.float32)
    assert rows @ compact(matrix) == pytest.approx(rows @ matrix, rel=3e-5, abs=1e-5)
    with pytest.raises(ValueError, match="length"):
        rows[:, 1:] @ compact(matrix)
