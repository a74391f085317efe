"""Bytes to Scan: unpack, recognise the format, and hand over to its reader."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nasion.core.base.errors import TooLarge, UnreadableScan
from nasion.core.scans import netpbm, off
from nasion.core.scans.archives import GZIP, ZIP, Archive, gunzip
from nasion.core.scans.depth import read_tiff
from nasion.core.scans.depth_table import read_text
from nasion.core.scans.exr import read_exr
from nasion.core.scans.gltf import read_gltf
from nasion.core.scans.limits import MAX_BYTES, MAX_HEADER_BYTES
from nasion.core.scans.npy import read_npy, read_npz
from nasion.core.scans.obj import read_obj
from nasion.core.scans.options import checked_options
from nasion.core.scans.pcd import read_pcd
from nasion.core.scans.ply import read_ply
from nasion.core.scans.png import read_png
from nasion.core.scans.range_images import ABS_HEADER, is_bnt, read_abs, read_bnt
from nasion.core.scans.raw_depth import read_raw
from nasion.core.scans.scan import Scan, ScanOptions
from nasion.core.scans.source import Neighbours, Source, base_name, parsing, plain_text
from nasion.core.scans.stl import is_binary_stl, is_padded_stl, read_stl
from nasion.core.scans.surveys import read_e57, read_las
from nasion.core.scans.three_mf import read_3mf
from nasion.core.scans.unread import XML, refuse_unread
from nasion.core.scans.usd import read_usd
from nasion.core.scans.vrml import read_vrml
from nasion.core.scans.vtk import read_vtk

NO_OPTIONS = ScanOptions()


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[bytes], object]
    read: Callable[[Source], Scan]


def _begins(pattern: bytes) -> Callable[[bytes], object]:
    compiled = re.compile(pattern)
    return lambda data: compiled.match(data, 0, MAX_HEADER_BYTES)


COMMENTS = rb"(?:\s|#[^\r\n]*+)*+"
TEXT = Format("text", (".xyz", ".csv", ".pts", ".asc", ".tsv", ".xyzn", ".xyzrgb", ".txt"), lambda _: False, read_text)
RAW = Format("raw", (".raw",), lambda _: False, read_raw)
IMAGES = (
    Format("PNG", (".png",), _begins(rb"\x89PNG"), read_png),
    Format("TIFF", (".tif", ".tiff"), _begins(rb"II[*+]\0|MM\0\*"), read_tiff),
    Format("Netpbm", (".pgm", ".pfm", ".pam", ".pnm"), _begins(netpbm.SIGNATURE), netpbm.read_netpbm),
    Format("OpenEXR", (".exr",), _begins(rb"v/1\x01"), read_exr),
)
# Exporters often put one of these beside a plainer file of the same scan.
SECOND_CHOICES = (
    Format("USD", (".usdz", ".usdc", ".usda", ".usd"), _begins(rb"PXR-USDC|#usda "), read_usd),
    Format("3MF", (".3mf", ".model"), _begins(XML + rb"(?:\w+:)?model\s"), read_3mf),
    Format("LAS", (".las", ".laz"), _begins(rb"LASF"), read_las),
    Format("E57", (".e57",), _begins(rb"ASTM-E57"), read_e57),
)
FORMATS = (
    Format("PLY", (".ply",), _begins(rb"(?i)\s*+ply[ \t]*[\r\n]"), read_ply),
    *IMAGES,
    *SECOND_CHOICES,
    Format("NPY", (".npy",), _begins(rb"\x93NUMPY"), read_npy),
    # A binary STL may begin with anything, so it comes before the formats that are text.
    Format("STL", (".stl",), lambda data: is_binary_stl(data) or data[:256].lstrip()[:5].lower() == b"solid", read_stl),
    Format("glTF", (".glb", ".gltf"), _begins(rb'glTF|\s*+\{\s*+"'), read_gltf),
    Format("VTK", (".vtk",), _begins(rb"(?i)# vtk DataFile"), read_vtk),
    Format("VRML", (".wrl", ".vrml", ".wrz"), _begins(rb"#VRML"), read_vrml),
    Format("PCD", (".pcd",), _begins(COMMENTS + rb"(?:VERSION +[\d.]+\s+)?FIELDS "), read_pcd),
    Format("OFF", (".off",), off.SIGNATURE.match, off.read_off),
    Format("ABS", (".abs",), ABS_HEADER.match, read_abs),
    Format("BNT", (".bnt",), is_bnt, read_bnt),
    Format(
        "OBJ", (".obj",), _begins(rb"(?:\s|(?:#|mtllib|usemtl|[ogs]\s|v[nt]\s)[^\r\n]*+)*+v[ \t]+[-+.\dn]"), read_obj
    ),
    RAW,
    TEXT,
)
BY_SUFFIX = {suffix: known for known in FORMATS for suffix in known.suffixes}
SUFFIXES = frozenset(BY_SUFFIX) | {".npz", ".gz", ".zip"}
# Of several files, those of the lowest rank are the scans. A mesh or cloud has rank 0.
RANKS = {suffix: rank for rank, kinds in ((1, SECOND_CHOICES), (2, IMAGES)) for k in kinds for suffix in k.suffixes}
RANKS |= {".raw": 3, ".csv": 4, ".txt": 5}


def read_scan(data: bytes, filename: str = "", options: ScanOptions = NO_OPTIONS, *, texture: bool = False) -> Scan:
    """Read an upload. Nothing outside `data` is ever opened. With `texture`, `grey` is filled if there is colour."""
    return _read(Source(data, base_name(filename), options, texture, lambda _: None))


def read_file(path: Path | str, options: ScanOptions = NO_OPTIONS, *, texture: bool = False) -> Scan:
    """Read a local file, along with the materials, images and buffers that it names in its own folder."""
    path = Path(path)
    try:
        return _read(Source(_contents(path), path.name.lower(), options, texture, _folder(path.parent)))
    except OSError as error:
        raise UnreadableScan(f"{path} cannot be read: {error.strerror}.") from error


def warm_up() -> None:
    """Load every compiled kernel that a reader uses."""
    from nasion.core.scans.samples import SAMPLE_OPTIONS, samples

    for sample in samples():
        read_scan(sample, options=SAMPLE_OPTIONS)


def _contents(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    return path.read_bytes()


def _folder(folder: Path) -> Neighbours:
    def neighbour(name: str) -> bytes | None:
        found = (path for path in folder.iterdir() if path.name.lower() == name and path.is_file())
        return next(map(_contents, found), None)

    return neighbour


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_BYTES // 2**20} MB. Crop the scan to the head, or thin it.")


def _read(source: Source) -> Scan:
    _check_size(len(source.data))
    source = _gunzipped(replace(source, options=checked_options(source.options)))
    with np.errstate(all="ignore"):  # NaN and overflow are ordinary in scans; `checked` drops them
        if source.data.startswith(ZIP):
            archive = Archive(source.data)
            if archive.names and all(name.endswith(".npy") for name in archive.names):
                with parsing("NPZ"):
                    return _as_described(*read_npz(archive, source))
            name = _scan_in(archive)
            source = _gunzipped(replace(source, data=archive.read(name) or b"", name=name, neighbour=archive.read))
        return _as_described(_parse(source), source.options)


def _as_described(scan: Scan, options: ScanOptions) -> Scan:
    if scan.from_camera:
        return scan
    if options.mirrored:
        scan = replace(scan, points=scan.points * np.array([-1, 1, 1], scan.points.dtype))
    return replace(scan, unit_mm=options.unit_mm) if options.unit_mm else scan


def _gunzipped(source: Source) -> Source:
    if not source.data.startswith(GZIP):
        return source
    return replace(source, data=gunzip(source.data), name=source.name.removesuffix(".gz"))


def _suffix(name: str) -> str:
    return "." + name.removesuffix(".gz").rpartition(".")[2]


def scans_among(names: list[str]) -> list[str]:
    """Of lower-case file names, those of scans. Beside a mesh or cloud, pictures are textures and tables are notes."""
    ranks: dict[int, list[str]] = {}
    for name in names:
        if (suffix := _suffix(name)) in SUFFIXES:
            # The RealSense Viewer saves a coloured preview beside the raw depth.
            ranks.setdefault(1 if suffix == ".raw" and "depth" in name else RANKS.get(suffix, 0), []).append(name)
    return ranks[min(ranks)] if ranks else []


def _is_depth_image(name: str) -> bool:
    return "depth" in name and RANKS.get(_suffix(name)) == RANKS[".png"]


def _scan_in(archive: Archive) -> str:
    names = archive.names if len(archive.names) == 1 else scans_among(archive.names)
    if len(names) > 1 and _suffix(names[0]).startswith(".usd") and names[0] == archive.names[0]:
        return names[0]  # the root layer of a USDZ
    if len(names) > 1:  # the root of a 3MF, or the depth among a camera's pictures
        names = [name for name in names if name == "3dmodel.model" or _is_depth_image(name)] or names
    if len(names) != 1:
        raise UnreadableScan(f"The zip file holds {len(names) or 'no'} scans. Zip one scan with its textures.")
    return names[0]


def _parse(source: Source) -> Scan:
    data = plain_text(source.data)
    if not data:
        raise UnreadableScan("The file is empty. Export or send the scan again.")
    if data.startswith((GZIP, ZIP)):
        raise UnreadableScan("The archive holds another archive. Pack the scan only once.")
    # The contents count for more than the name.
    known = next((known for known in FORMATS if known.recognises(data)), None)
    if known is None:
        refuse_unread(data)
        known = BY_SUFFIX.get(_suffix(source.name)) or (BY_SUFFIX[".stl"] if is_padded_stl(data) else TEXT)
    with parsing(known.name):
        return known.read(replace(source, data=data))
