"""Scans of each kind, format and size: the time of each stage in Python, and of a verification over HTTP."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from benchmarks.speed.inputs import capture_of, frames_of, frontal_depth, people_of, turned_heads, upload_of
from benchmarks.speed.report import Cell
from benchmarks.speed.run import Run
from benchmarks.speed.service import Refused, Sender
from benchmarks.speed.timing import each_ms, median_ms, peak_megabytes
from harness.writers import WRITERS, Upload
from nasion.core.matching.model import SHIPPED, Model, load_model
from nasion.core.pipeline import face_of, template_of
from nasion.core.surface.find import find_face

USUAL_POINTS = 75_000
CLOUD_POINTS = (20_000, USUAL_POINTS, 250_000, 750_000, 2_000_000)
LARGEST_GROWN_BYTES = 100_000_000  # a wordy format grows from fewer points, to stay within the limit on uploads
POSES, STAGED_SCANS, SAME_FACES, BURST_FRAMES, ROUNDS = 12, 12, 5, 6, 15
FORMATS = {
    "PLY": "ply",
    "PLY mesh": "ply_mesh",
    "PLY text": "ply_text",
    "OBJ": "obj",
    "STL": "stl_trimesh",
    "GLB": "glb_transforms",
    "PCD compressed": "pcd_binary_compressed_pypcd4",
    "depth PNG": "depth_png_tenth_mm",
    "PLY gzip": "ply_gzip",
    "OBJ zip, textured": "obj_zip_textured",
    "STL text": "stl_text_trimesh",
    "OFF": "off_colours_quads",
    "GLB Draco": "glb_draco",
    "glTF": "gltf_embedded",
    "PCD": "pcd_binary_pypcd4",
    "PCD text": "pcd_ascii_pypcd4",
    "VTK": "vtk_binary",
    "VTK text": "vtk_text",
    "VRML": "vrml",
    "XYZ": "xyz",
    "CSV, decimal commas": "csv_decimal_commas",
    "NPY": "npy",
    "NPZ mesh": "npz_mesh",
    "FRGC abs": "abs",
    "Bosphorus bnt": "bnt",
    "depth TIFF": "depth_tiff",
    "depth NPY": "depth_npy",
    "depth PGM": "depth_pgm_opencv",
    "depth PAM": "depth_pam_opencv",
    "depth PFM": "depth_pfm_opencv",
    "depth OpenEXR": "depth_exr_openexr",
    "depth CSV": "csv_depth",
    "RealSense raw": "raw_depth_viewer",
    "3MF": "three_mf",
    "USDZ": "usdz_openusd",
    "LAS": "las_laspy",
    "LAZ": "laz_laspy",
    "E57": "e57_pye57",
}
FORMATS = {name: writer for name, writer in FORMATS.items() if writer in WRITERS}  # the last need an extra
MESHES = ("PLY mesh", "GLB", "OBJ", "STL")
FRAME, BURST = "640 x 480 depth PNG", f"burst of {BURST_FRAMES} such frames"
HTTP = "Verify over HTTP, ms"


def stages(run: Run) -> None:
    """Of the manifests' own scans, under each model."""
    for manifest in filter(None, [run.plan.manifest, run.plan.depth]):
        people = people_of(manifest, STAGED_SCANS)
        for name in SHIPPED if manifest == run.plan.manifest else ["fusion"]:
            model, gallery = load_model(name), f"{name}-{manifest == run.plan.depth}".lower()
            # The weaker models fail some probes, and failures in a row would lock the subject out.
            run.service.enrolled(people, gallery, model=name)
            rows = [_timed(run, upload_of(person.gallery), person.subject, model, gallery, 30) for person in people]
            run.report.row("Stages", {"Scans": manifest.parent.name, "Model": name, **_medians(rows)})


def same_face(run: Run) -> None:
    """A few faces as a cloud, as meshes, as a depth frame and as a burst. They take turns, so drift hits all alike."""
    rows = []
    for person in run.people[:SAME_FACES]:
        depth = frontal_depth(person.gallery)
        capture = capture_of(depth, USUAL_POINTS)
        frames = [WRITERS["depth_png_quarter_mm"](frame) for frame in frames_of(depth, BURST_FRAMES)]
        scans = {name: [WRITERS[FORMATS[name]](capture)] for name in ("PLY", *MESHES)} | {
            FRAME: frames[:1],
            BURST: frames,
        }
        calls = [_verification(run, person.subject, "default", *uploads) for uploads in scans.values()]
        rows.append(dict(zip(scans, _medians_in_turn(calls, ROUNDS), strict=True)))
    run.report.row("The same face: verify over HTTP, ms", _medians(rows))
    for name, unit, limit in [*((name, "PLY", 1.3) for name in (*MESHES, FRAME)), (BURST, FRAME, 3)]:
        ratio = float(np.median([row[name] / row[unit] for row in rows]))
        run.report.target(f"The same face as {name}: times the {unit}", ratio, "at most", limit)


def formats(run: Run) -> None:
    model, capture, subject = load_model("fusion"), capture_of(run.depth, USUAL_POINTS), run.people[0].subject
    for name, writer in FORMATS.items():
        run.report.row("Formats", {"Format": name, **_timed(run, WRITERS[writer](capture), subject, model)})


def sizes(run: Run) -> None:
    model, subject = load_model("fusion"), run.people[0].subject
    capture = cache(partial(capture_of, run.depth))
    for points in CLOUD_POINTS:
        run.report.row("Clouds", {**_timed(run, WRITERS["ply"](capture(points)), subject, model)})
    growths = []
    for name, writer in FORMATS.items():
        write = WRITERS[writer]
        points = min(10 * USUAL_POINTS, USUAL_POINTS * LARGEST_GROWN_BYTES // len(write(capture(USUAL_POINTS)).data))
        uploads = [write(capture(count)) for count in (points // 10, points)]
        short, long = (median_ms(_verification(run, subject, "default", upload), 300) for upload in uploads)
        little, much = (len(each.data) / 1e6 + peak_megabytes(partial(_template, each, model)) for each in uploads)
        # A grid cannot have just any number of points, and its rim has fewer triangles: scale to exactly ten times.
        to_tenfold = 10 * _elements(uploads[0]) / _elements(uploads[1])
        slower, larger = to_tenfold * long / short, to_tenfold * much / little
        growths.append((slower, larger))
        row: dict[str, Cell] = {"Format": name, "Points": points, HTTP: long, "Times the time": slower}
        run.report.row("Ten times the points", row | {"Memory, MB": much, "Times the memory": larger})
    for cost, worst in zip(["time", "memory"], np.max(growths, axis=0), strict=True):
        run.report.target(f"Ten times the points: times the {cost}, worst format", worst, "at most", 10)


def heads(run: Run) -> None:
    model, slowest = load_model("fusion"), []
    for number, path in enumerate(run.plan.heads):
        first, *others = turned_heads(path, POSES + 1)
        run.service.enrol(first, subject := f"head-{number}")
        rows = [_timed(run, upload, subject, model, budget_ms=30) for upload in others]
        slowest.append(max(row[HTTP] for row in rows))
        run.report.row("Heads in random poses", {"Head": path.name, **_medians(rows), "Slowest pose, ms": slowest[-1]})
    if slowest:
        ratio = max(slowest) / run.service.verification_ms()
        run.report.target("The slowest head in its slowest pose, in verifications", ratio, "at most", 4)


def _timed(
    run: Run, upload: Upload, subject: str, model: Model, gallery: str = "default", budget_ms: float = 150
) -> dict[str, float]:
    scan = upload.read()
    face = find_face(scan)
    template = template_of([face], model)[0][None]
    return {
        "Points": len(scan.points),
        "MB": len(upload.data) / 1e6,
        "Read, ms": median_ms(upload.read, budget_ms / 2),
        "Find, ms": median_ms(partial(find_face, scan), budget_ms / 2),
        "Template, ms": median_ms(partial(template_of, [face], model), 10),
        "Score, ms": median_ms(partial(model.recogniser.score, template, template), 1),
        HTTP: median_ms(_verification(run, subject, gallery, upload), budget_ms),
    }


def _verification(run: Run, subject: str, gallery: str, *frames: Upload) -> Sender:
    run.service.connect()  # writing a large file may have taken so long that the service has closed its end
    verify = run.service.scan("verify", *frames, subject_id=subject, gallery=gallery)
    if not verify()["match"]:
        raise Refused(f"{frames[0].filename} does not match {subject}, whose face it shows")
    return verify


def _medians_in_turn(calls: Sequence[Sender], rounds: int) -> list[float]:
    return list(np.median([each_ms(calls) for _ in range(rounds)], axis=0))


def _elements(upload: Upload) -> int:
    scan = upload.read()
    return len(scan.points) + (0 if scan.triangles is None else len(scan.triangles))


def _template(upload: Upload, model: Model) -> None:
    template_of([face_of(upload.data, upload.filename, upload.options)], model)


def _medians(rows: Sequence[dict[str, float]]) -> dict[str, Cell]:
    return {column: float(np.median([row[column] for row in rows])) for column in rows[0]}
