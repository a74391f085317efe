"""Tiny files that between them run every compiled kernel of the readers, for warming up."""

import io

import numpy as np

from nasion.core.scans.scan import ScanOptions

SAMPLE_OPTIONS = ScanOptions(fx=16, fy=16, cx=8, cy=8, distortion=(0.1, 0, 0, 0))


def samples() -> list[bytes]:
    import cv2

    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [np.nan] * 3], "<f4")
    rows = "".join(f"{x} {y} {z}\n" for x, y, z in corners)
    ply = (
        "ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
        "element face 1\nproperty list int int vertex_indices\nend_header\n"
    )
    depth = io.BytesIO()
    np.save(depth, np.ones((16, 16), np.float32))
    texts = [
        ply.format("ascii") + rows + "5 0 1 2 3 0\n",
        "v 0 0 1\nv 1 0 1\nv 1 1 1\nf 1 2 3\n",
        "solid\nvertex 0 0 1\nvertex 1 0 1\nvertex 1 1 1\nendsolid\n",
        f"OFF 4 1 0\n{rows}4 0 1 2 3\n",
        f"# vtk DataFile\n\nASCII\nPOINTS 4 float\n{rows}POLYGONS 1 5\n4 0 1 2 3\n",
        rows,
    ]
    return [
        ply.format("binary_little_endian").encode() + corners.tobytes() + np.array([4, 0, 1, 2, 3], "<i4").tobytes(),
        cv2.imencode(".png", np.full((16, 16), 500, np.uint16))[1].tobytes(),
        depth.getvalue(),
        bytes(80) + (2).to_bytes(4, "little") + (corners[[0, 0, 1, 2]].tobytes() + bytes(2)) * 2,
        *(text.encode() for text in texts),
    ]
