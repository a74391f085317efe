"""Decoding images within limits, and turning colours into the grey of each vertex."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nasion.core.base.arrays import Floats, Integers
from nasion.core.base.errors import InputError, UnreadableScan
from nasion.core.scans.limits import MAX_TEXTURE_PIXELS, within
from nasion.core.scans.source import Source, base_name, parsing

BIG_TIFF = b"II+\0"
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
PHOTOGRAPH_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "TGA")
MAX_IMAGES = 8  # of one mesh


def decode_tiff(data: bytes, max_pixels: int) -> NDArray[Any]:
    """With its samples unchanged. Its size is checked before anything is unpacked."""
    import cv2

    width, height = _tiff_size(data)
    within(width * height, max_pixels, "pixels")
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("not decoded")
    return depth_plane(np.atleast_3d(image)[..., :3])


def mere_picture() -> UnreadableScan:
    return UnreadableScan("This is a colour or 8-bit picture. Send raw depth, as a 16-bit PNG or a float TIFF.")


def is_grey(image: NDArray[Any]) -> bool:
    return all(np.array_equal(image[..., 0], image[..., at], equal_nan=True) for at in range(1, image.shape[2]))


def depth_plane(image: NDArray[Any]) -> NDArray[Any]:
    """Of an (H, W, channels) image. Some tools repeat depth in red, green and blue."""
    if image.dtype.itemsize == 1 or not is_grey(image):
        raise mere_picture()
    return image[..., 0]


def _tiff_size(data: bytes) -> tuple[int, int]:
    # Image.open would refuse 64-bit samples, which OpenCV reads.
    from PIL import TiffImagePlugin as tiff

    tags, stream = tiff.ImageFileDirectory_v2(data[: 16 if data.startswith(BIG_TIFF) else 8]), io.BytesIO(data)
    stream.seek(tags.next)
    tags.load(stream)
    return int(tags[tiff.IMAGEWIDTH]), int(tags[tiff.IMAGELENGTH])


def grey_of_colours(colours: Floats | Integers) -> Floats:
    """(N, 3) red, green and blue, in 0..1, 0..255 or 0..65535."""
    values = np.nan_to_num(colours.astype(np.float32), posinf=0, neginf=0).clip(0, 65535)
    top = values.max(initial=0)
    full = 255 if colours.dtype == np.uint8 else 1 if top < 1.5 else 255 if top <= 255 else 65535
    grey: Floats = (values @ (LUMA / full)).clip(0, 1)
    return grey


def photograph(data: bytes | None) -> Integers | None:
    """As 8-bit grey. Shape needs no picture, so one that is missing, damaged or too large is left out."""
    from PIL import Image

    if data is None:
        return None
    try:
        with parsing("image"), Image.open(io.BytesIO(data), formats=PHOTOGRAPH_FORMATS) as image:
            within(image.width * image.height, MAX_TEXTURE_PIXELS, "pixels")
            image.draft("L", (2048, 2048))
            return np.asarray(image.convert("L"))
    except InputError:
        return None


def photograph_beside(source: Source, *references: str) -> Integers | None:
    return photograph(next(filter(None, (source.neighbour(base_name(name)) for name in references)), None))


def grey_at(image: Integers, uv: Floats) -> Floats:
    """The pixels at (N, 2) texture coordinates: u to the right and v upwards, repeating outside 0..1."""
    uv = np.nan_to_num(uv, posinf=0, neginf=0)
    uv = np.where((uv < 0) | (uv > 1), uv % 1, uv)
    height, width = image.shape
    rows = np.minimum(((1 - uv[:, 1]) * height).astype(np.intp), height - 1)
    columns = np.minimum((uv[:, 0] * width).astype(np.intp), width - 1)
    grey: Floats = image[rows, columns] / np.float32(255)
    return grey
