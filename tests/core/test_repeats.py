import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nasion.core.repeats import is_repeat, same_scan
from nasion.core.surface.resample import moved
from tests.app.scans import A_AGAIN, A, B, face, relative


@pytest.mark.parametrize("seed", range(3))
def test_a_scan_that_was_aligned_otherwise_is_the_same(seed):
    turn, shift = np.random.default_rng(seed).uniform(-0.5, 0.5, (2, 3))
    assert same_scan(face(A), moved(face(A), Rotation.from_rotvec(turn, degrees=True).as_matrix(), shift))


def test_a_second_capture_is_not_even_if_the_head_is_still():
    assert not same_scan(face(A), face(A_AGAIN))
    assert not same_scan(face(relative(1, 0)), face(relative(1, 1)))


def test_a_burst_repeats_if_most_of_its_frames_do():
    first, second, third = face(A), face(A_AGAIN), face(B)
    assert is_repeat([first, second, third], [second, first])
    assert not is_repeat([first, second], [first])
