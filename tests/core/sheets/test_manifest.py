import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.workbooks import workbook
from nasion.core.base.errors import InputError
from nasion.core.scans.scan import ScanOptions
from nasion.core.sheets.manifest import Entry, read_manifest

CLEAN = (
    "path,subject,role,group,fx,depth_unit_mm\nscans/a 1.ply,007,gallery,neutral,,\nb.png,süd-é,probe,smile,435,0.25\n"
)


def read(folder, data):
    (folder / "list.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_manifest(folder / "list.csv")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.25", "0,25"),
        CLEAN.replace("0.25", '"0,25"'),
        "Scans of May,,,,,\n,,,,,\n" + CLEAN.replace("\nb", "\n\n,,,,,\nb") + ",,,,,\n",
        CLEAN.replace("path,subject,role", "Path, Subject ID ,ROLE").replace("probe,smile", " Probe ,Smile"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("neutral,,", "neutral"),
        CLEAN.replace("435", "4.35E+02").rstrip(),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == [
        Entry(tmp_path / "scans/a 1.ply", "007", "gallery", "neutral"),
        Entry(tmp_path / "b.png", "süd-é", "probe", "smile", ScanOptions(fx=435, depth_unit_mm=0.25)),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "no header"),
        ("a.ply,007\n", "no header"),
        (b"PK\x03\x04\x81\x00", "save it as CSV"),
        ("path,subject\n", "has no scans"),
        ("path,subject,Subject\n", "two columns for subject"),
        (CLEAN.replace("007", ""), "line 2: the subject is empty"),
        (CLEAN.replace("probe", "test"), "line 3: the role is 'test'"),
        (CLEAN.replace("435", "wide"), "line 3: fx is 'wide'"),
        (CLEAN.replace("435", "nan"), "line 3: fx is 'nan'"),
        (CLEAN.replace("435", '"1,435"'), "could be 1435 or 1.435"),
        (CLEAN.replace("0.25", "0,25"), "line 3: more cells"),
        (CLEAN.replace("007", '"007'), "quote"),
        (CLEAN + "b.png,other\n", "line 4: line 3 gives the same scan to another subject"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, data)


def test_a_missing_manifest_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read_manifest(tmp_path / "absent.csv")


@given(st.lists(st.text('ab1 ,;"|é顔', min_size=1).map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t"))
def test_any_subject_survives_quoting(tmp_path_factory, subjects, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("subject", "path"), *((s, at) for at, s in enumerate(subjects))])
    assert [entry.subject for entry in read(tmp_path_factory.mktemp("list"), text.getvalue())] == subjects


def test_a_folder_has_a_subfolder_for_each_person(tmp_path):
    scans = ["a/1.PLY", "a/may/2.obj", "b/1.xyz.gz", "c/1.csv"]
    others = ["a/may/2.mtl", "a/may/2.png", "a/._1.PLY", "a/notes.txt", "b/Thumbs.db", ".trash/1.ply", "loose.ply"]
    for path in (tmp_path / name for name in scans + others):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert read_manifest(tmp_path) == [Entry(tmp_path / name, Path(name).parts[0]) for name in scans]
    (tmp_path / "manifest.csv").write_text("path,subject\nloose.ply,d\n")
    assert read_manifest(tmp_path) == [Entry(tmp_path / "loose.ply", "d")]


def test_a_burst_is_one_entry_and_other_columns_are_kept(tmp_path):
    (entry,) = read(tmp_path, "path,subject,Age Band\n1.png | b\\2.png,a,20-29\n")
    assert entry.paths == (tmp_path / "1.png", tmp_path / "b/2.png")
    assert entry.columns == {"age_band": "20-29"}


def test_a_workbook_serves_as_a_manifest(tmp_path):
    rows = [["Scans of May"], ["path", "subject", "fx", "mirrored"], ["a.png", (7, "000"), 435.5, True]]
    (tmp_path / "list.xlsx").write_bytes(workbook(Scans=rows))
    expected = Entry(tmp_path / "a.png", "007", options=ScanOptions(fx=435.5, mirrored=True))
    assert read_manifest(tmp_path / "list.xlsx") == [expected]
