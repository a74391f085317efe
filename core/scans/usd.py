"""USD, as text or binary, and so USDZ: the visible meshes and points of one layer, under their transforms."""

from typing import Any

import numpy as np

from nasion.core.base.errors import UnreadableScan
from nasion.core.scans.extras import as_file, library
from nasion.core.scans.limits import MAX_NESTING, MAX_NUMBERS, MAX_PARTS, MAX_POINTS, within
from nasion.core.scans.polygons import triangulate
from nasion.core.scans.scan import Scan
from nasion.core.scans.scene import Scene
from nasion.core.scans.source import Source

BINARY = b"PXR-USDC"
# Each would have OpenUSD open another file, or repeat a part beyond any limit.
ARCS = frozenset({"references", "payload", "inheritPaths", "specializes", "clips", "subLayers"})
NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])"))


def read_usd(source: Source) -> Scan:
    sdf, usd, geometry, work = (
        library(f"pxr.{name}", "USDZ and USD", "export the scan as GLB, OBJ or PLY")
        for name in ("Sdf", "Usd", "UsdGeom", "Work")
    )
    work.SetConcurrencyLimit(2)  # with 1, a thread spins for ever, waiting for clean-up that no other thread will do
    if not (binary := source.data.startswith(BINARY)):
        _check_text(source.data)
    with as_file(source.data, ".usdc" if binary else ".usda") as path:
        layer = sdf.Layer.OpenAsAnonymous(path)
        _refuse_composition(layer)
        stage, scene, first = usd.Stage.Open(layer), Scene(), usd.TimeCode.EarliestTime()
        for prim in stage.Traverse():
            shape = geometry.PointBased(prim)
            shown = shape and shape.ComputeVisibility(first) != "invisible" and shape.ComputePurpose() != "guide"
            if shown and prim.GetTypeName() in ("Mesh", "Points") and (points := shape.GetPointsAttr().Get(first)):
                within(len(points), MAX_POINTS, "points")
                matrix = np.array(shape.ComputeLocalToWorldTransform(first)).T
                scene.add(matrix, np.array(points), _triangles(prim, first, scene), None)
    return scene.scan()


def _check_text(data: bytes) -> None:
    within(data.count(b","), MAX_NUMBERS, "numbers")
    within(data.count(b"{"), 10 * MAX_PARTS, "parts")
    brackets = np.frombuffer(data.translate(None, NOT_BRACKETS), np.uint8)
    within(len(brackets), MAX_NUMBERS, "brackets")
    steps = np.where(np.isin(brackets, list(b"([{")), np.int8(1), np.int8(-1))
    within(int(steps.cumsum(dtype=np.int32).max(initial=0)), MAX_NESTING, "levels of nesting")


def _refuse_composition(layer: Any) -> None:
    waiting = [layer.pseudoRoot]
    for spec in waiting:
        if ARCS.intersection(spec.ListInfoKeys()):
            raise UnreadableScan(
                "The USD file refers to other layers or parts, which are never followed. "
                "Export the scan as GLB, or flatten it with usdcat --flatten."
            )
        waiting += spec.nameChildren.values()
        if spec != layer.pseudoRoot:
            waiting += [variant.primSpec for choice in spec.variantSets.values() for variant in choice.variantList]
        within(len(waiting), MAX_PARTS, "parts")


def _triangles(prim: Any, time: Any, scene: Scene) -> Any:
    if prim.GetTypeName() != "Mesh":
        return None
    sizes, corners = (prim.GetAttribute(name).Get(time) or () for name in ("faceVertexCounts", "faceVertexIndices"))
    scene.spend(len(sizes) + len(corners))
    return triangulate(np.array(sizes, np.int32), np.array(corners, np.int32))
