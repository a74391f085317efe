"""Smooth filling of the gaps in a map."""

import cv2
import numpy as np

from nasion.core.base.arrays import Floats, kernel


def fill(sums: Floats, weights: Floats, trust: float = 0.02, locality: float = 1.0) -> Floats:
    """`sums / weights`, giving way to ever coarser averages where a pixel's weight is not well above `trust`.

    Each coarser level needs `locality` times less weight: at 1 wide gaps relax, and at 4 lone points join up.
    """
    if min(sums.shape) <= 3:
        return _coarsest(sums, weights)
    coarser = fill(np.asarray(cv2.pyrDown(sums)), np.asarray(cv2.pyrDown(weights)), trust / locality, locality)
    return _blend(sums, weights, np.asarray(cv2.pyrUp(coarser, dstsize=sums.shape[::-1])), trust)


@kernel
def _coarsest(sums: Floats, weights: Floats) -> Floats:
    filled: Floats = (sums + sums.mean()) / (weights + weights.mean() + np.float32(1e-12))
    return filled.astype(np.float32)


@kernel
def _blend(sums: Floats, weights: Floats, guess: Floats, trust: float) -> Floats:
    """Improves the `guess` in place."""
    prior = np.float32(trust)
    for row in range(len(guess)):
        for column in range(guess.shape[1]):
            guess[row, column] = (sums[row, column] + prior * guess[row, column]) / (weights[row, column] + prior)
    return guess


def blur(image: Floats, sigma_px: float) -> Floats:
    side = 2 * int(2.5 * sigma_px + 0.5) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px), np.float32)
