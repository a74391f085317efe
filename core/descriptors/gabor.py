"""Normals of Gabor-filtered depth: section IV of the nasal paper."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats, kernel
from nasion.core.base.errors import InputError
from nasion.core.surface.canvas import Canvas


@dataclass(frozen=True)
class GaborBank:
    low: float = 0.05  # cycles per pixel
    high: float = 0.7
    scales: int = 4
    orientations: int = 4

    def __post_init__(self) -> None:
        if not (0 < self.low < self.high <= 2 and 2 <= self.scales <= 8 and 2 <= self.orientations <= 16):
            raise InputError("A Gabor bank needs 0 < low < high <= 2, 2 to 8 scales and 2 to 16 orientations.")


@lru_cache(maxsize=8)
def _spectra(bank: GaborBank, rows: int, columns: int) -> NDArray[np.complex64]:
    """Manjunath and Ma's wavelets, coarse first, as (scales, orientations, rows, columns) transforms."""
    u, v = np.meshgrid(np.arange(columns) - (columns - 1) / 2, (rows - 1) / 2 - np.arange(rows))
    ratio, k = (bank.high / bank.low) ** (1 / (bank.scales - 1)), 2 * np.log(2)
    spectra = np.empty((bank.scales, bank.orientations, rows, columns), np.complex64)
    for scale, orientation in np.ndindex(bank.scales, bank.orientations):
        gain = ratio ** (bank.scales - 1 - scale)
        frequency, angle = bank.high / gain, np.pi * orientation / bank.orientations
        sigma_u = frequency * (ratio - 1) / ((ratio + 1) * np.sqrt(k))
        sigma_v = np.tan(np.pi / (2 * bank.orientations)) * (frequency - k * sigma_u**2 / frequency)
        sigma_v /= np.sqrt(abs(k - (k * sigma_u / frequency) ** 2))
        along, across = u * np.cos(angle) + v * np.sin(angle), v * np.cos(angle) - u * np.sin(angle)
        envelope = -2 * np.pi**2 * ((sigma_u * along) ** 2 + (sigma_v * across) ** 2)
        wavelet = gain * 2 * np.pi * sigma_u * sigma_v * np.exp(envelope + 2j * np.pi * frequency * along)
        # Rolling the wavelet once spares rolling every filtered map.
        spectra[scale, orientation] = np.fft.fft2(np.roll(wavelet, (rows // 2, columns // 2), (0, 1)), norm="forward")
    spectra[..., 0, 0] = 0
    spectra[np.abs(spectra) < 1e-16] = 0  # or products become subnormal, which is slow
    return spectra


def gabor_maps(depth: Floats, bank: GaborBank) -> Floats:
    """(scales, rows, columns): at each scale, the largest modulus over the orientations. NaN counts as the median."""
    if (outside := np.isnan(depth)).any():
        depth = np.where(outside, np.median(depth[~outside]), depth)
    # OpenCV's transforms are about twice as fast as SciPy's. It takes complex numbers as two channels.
    spectrum = cv2.dft(depth.astype(np.float32), flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
    maps = np.zeros((bank.scales, *depth.shape), np.float32)
    product = np.empty_like(spectrum)
    channels = product.view(np.float32).reshape(*depth.shape, 2)
    for largest, wavelets in zip(maps, _spectra(bank, *depth.shape), strict=True):
        for wavelet in wavelets:
            np.multiply(wavelet, spectrum, out=product)
            cv2.idft(channels, channels)
            _keep_largest_square(channels.reshape(-1), largest.reshape(-1))
    return np.sqrt(maps, out=maps)


@kernel
def _keep_largest_square(parts: Floats, largest: Floats) -> None:
    """`parts` holds real and imaginary parts in turn."""
    for i in range(len(largest)):
        largest[i] = max(largest[i], parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1])


def gabor_normals(canvas: Canvas, bank: GaborBank) -> Floats:
    """(scales, 3, rows, columns) unit normals (equation 10), with z negative. NaN beside the surface's edge."""
    rows, columns = canvas.depth.shape
    maps = np.empty((bank.scales, rows + 2, columns + 2), np.float32)
    maps[:, 1:-1, 1:-1] = gabor_maps(canvas.depth, bank) + 0 * canvas.depth
    # A border that turns central differences into second-order one-sided ones.
    for lines in (maps[:, :, 1:-1].swapaxes(0, 1), maps[:, 1:-1].swapaxes(0, 2)):
        lines[0] = 3 * (lines[1] - lines[2]) + lines[3]
        lines[-1] = 3 * (lines[-2] - lines[-3]) + lines[-4]
    return _normals(maps, np.float32(0.5 / canvas.pixel_mm))


@kernel
def _normals(maps: Floats, per_step: np.float32) -> Floats:
    scales, rows, columns = maps.shape
    normals = np.empty((scales, 3, rows - 2, columns - 2), np.float32)
    for scale in range(scales):
        for row in range(rows - 2):
            above, below = maps[scale, row, 1:], maps[scale, row + 2, 1:]
            left, right = maps[scale, row + 1], maps[scale, row + 1, 2:]
            x, y, z = normals[scale, 0, row], normals[scale, 1, row], normals[scale, 2, row]
            for i in range(len(z)):
                x[i] = (right[i] - left[i]) * per_step
            for i in range(len(z)):
                y[i] = (above[i] - below[i]) * per_step
            for i in range(len(z)):
                shrink = np.float32(1) / np.sqrt(x[i] * x[i] + y[i] * y[i] + np.float32(1))
                x[i], y[i], z[i] = x[i] * shrink, y[i] * shrink, -shrink
    return normals
