"""`evaluate`, `train` and `calibrate`, from files on disk to what is printed and written."""

import hashlib
import json
import shlex
import shutil
import stat
import sys
from importlib.metadata import version

import numpy as np
import pytest
from sklearn.metrics import roc_curve
from typer.testing import CliRunner

from nasion.app.cli.main import build
from nasion.core.base.errors import InputError
from nasion.core.matching.model import SHIPPED_FOLDER, load_model
from nasion.core.matching.nasal import NasalModelParameters
from tests.core.lab.evaluation import data_sets
from tests.core.lab.evaluation.data_sets import surface, write_manifest, write_people
from tests.needs import RELEASES, need, need_module

QUICK_GA = ("--set", "selection.population=8", "--set", "selection.generations=2")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cli, cache = build(), tmp_path_factory.mktemp("cache")

    def run(*words):
        words = [*map(str, words), "--jobs", "1", "--cache-dir", str(cache)]
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_people(folder, range(32), textured=True)
    return folder


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    """Six enrolled, two strangers, a missing probe, and someone whose enrolment fails."""
    folder = tmp_path_factory.mktemp("few")
    rows = write_people(folder, range(50, 59), scans=3)
    rows = [(path, who, "probe" if who in ("p56", "p57") else role, group) for path, who, role, group in rows]
    (folder / "p58/0-neutral.ply").write_bytes(b"ply\n")
    return write_manifest(folder / "scans.csv", [*rows, ("gone.ply", "p50", "probe", "smile")])


def test_methods_side_by_side_with_exports_that_give_the_same_rates(run, few, tmp_path):
    result = run("evaluate", few, "-m", "fusion,paper-patches", "-m", "paper-thd", "--export", tmp_path, "--json")
    assert [method["name"] for method in result["methods"]] == ["fusion", "paper-patches", "paper-thd"]
    for method in result["methods"]:
        measures = method["measures"]
        assert (measures["subjects"], measures["probes"], measures["stranger_probes"]) == (6, 12, 6)
        assert (measures["rank1"]["value"], measures["rank1_with_failures"]) == (1, 12 / 15)
        assert method["fta"]["value"] == 2 / 28
        assert [(point["samples"], point["probes"]) for point in method["samples_per_subject"]] == [(1, 12), (2, 6)]
        assert measures["at_thresholds"]["source"] == ("gallery" if method["name"] == "fusion" else "these_trials")
        path = tmp_path / f"{method['name']}.scores.npz"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        with np.load(path) as exported:
            assert len(exported["features"]) == len(exported["paths"]) == 26
            same = exported["probe_subjects"][:, None] == exported["reference_subjects"]
            fmr, verified, _ = roc_curve(same.ravel(), exported["scores"].ravel())
        assert measures["verified_at_fmr_1e3"]["value"] == pytest.approx(verified[fmr <= 1e-3].max())
    assert 0 < result["landmark_consistency"]["left_alar"]["mean_mm"] < 3


def test_the_report_holds_all_that_repeats_the_run(run, few):
    asked = "-m fusion,paper-thd --max-fmr none --max-fpir 0,05 --sweep thd.order=1,2 --strangers 0.2 --seed 3"
    result = run(
        "evaluate", few, *asked.split(), "--threshold", "paper-thd thd.order=2=0.5", "--no-learn-site", "--json"
    )
    made = result["provenance"]
    assert run(*shlex.split(made["command"])[1:], "--json") == result
    assert [(each["name"], each["measures"]["at_thresholds"]["source"]) for each in result["methods"]] == [
        ("fusion", "gallery"),
        ("paper-thd thd.order=1", "these_trials"),
        ("paper-thd thd.order=2", "given"),
    ]
    assert result["methods"][1]["measures"]["histogram"] != result["methods"][2]["measures"]["histogram"]
    assert (made["version"], made["options"]["max_fmr"], made["options"]["max_fpir"]) == (version("nasion"), None, 0.05)

    def sha256(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    assert [file["sha256"] for file in made["files"]] == [sha256(few), sha256(SHIPPED_FOLDER / "fusion.npz")]
    assert made["scans"] == {str(path): sha256(path) for path in few.parent.rglob("*.ply")}
    listing = "".join(sorted(f"{each}\n" for each in made["scans"].values()))
    assert made["scans_sha256"] == hashlib.sha256(listing.encode()).hexdigest()
    printed = run("evaluate", few)
    assert all(each in printed for each in (made["scans_sha256"], sha256(few), "saw only simulated people"))


def test_no_figure_is_cut_in_a_narrow_terminal(run, few, monkeypatch):
    def words(columns):
        monkeypatch.setenv("COLUMNS", str(columns))
        return sorted(run("evaluate", few).replace("─", "").split())

    assert words(40) == words(200)


def test_shuffled_labels_score_as_chance(run, site, tmp_path):
    rows = [(site / f"p{n:02}/0-neutral.ply", n, "gallery", "") for n in range(16)]
    rows += [(site / f"p{n:02}/1-smile.ply", (n + 1) % 16, "probe", "") for n in range(16)]
    result = run("evaluate", write_manifest(tmp_path / "wrong.csv", rows), "-m", "paper-curves", "--json")
    assert result["methods"][0]["measures"]["rank1"]["value"] == 0
    assert result["methods"][0]["measures"]["eer"]["value"] > 0.3


def test_the_icp_baseline(run, few):
    need_module("open3d")
    (icp,) = run("evaluate", few, "-m", "icp", "--json")["methods"]
    assert (icp["measures"]["rank1"]["value"], icp["measures"]["eer"]["value"]) == (1, 0)


def test_a_folder_needs_no_manifest_and_the_ga_sees_other_people(run, site):
    need_module("pymoo")
    asked = (
        "evaluate",
        site,
        "-m",
        "paper-patches-ga",
        "--select-people",
        12,
        "--strangers",
        0.25,
        *QUICK_GA,
        "--json",
    )
    result = run(*asked)
    (method,) = result["methods"]
    assert (method["measures"]["subjects"], method["measures"]["stranger_probes"], result["scans"]) == (15, 10, 40)
    assert (len(method["selected"]["kept"]), method["selected"]["source"]) == (88, "chosen on 12 other people")
    assert run(*asked) == result


def test_the_ga_refuses_the_people_who_are_tested(run, few, tmp_path):
    need_module("pymoo")
    with pytest.raises(InputError, match="such as 'p50'"):
        run("evaluate", few, "-m", "paper-curves-ga", "--select-on", few)
    for person in "p50", "p51":
        shutil.copytree(few.parent / person, tmp_path / f"renamed-{person}")
    with pytest.raises(InputError, match="the same scan"):
        run("evaluate", few, "-m", "paper-curves-ga", "--select-on", tmp_path, *QUICK_GA)


def test_parameters_reach_the_features(run, few, tmp_path):
    settings = ("--set", "nasal.patch_bins=9", "--set", "nasal.bank.scales=2")
    result = run("evaluate", few, "-m", "paper-patches", *settings, "--export", tmp_path, "--json")
    assert (result["parameters"]["nasal.bank.scales"], result["parameters"]["nasal.radius_mm"]) == (2, 11)
    with np.load(tmp_path / "paper-patches.scores.npz") as exported:
        assert exported["features"].shape[1:] == (88, 2 * 3 * 9)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-m paper-thd --set thd.ordre=3", "Did you mean thd.order"),
        ("-m paper-thd --set thd.order=9", "order must be from 1 to 4"),
        ("-m paper-thd --set thd.order=high", "thd.order: .*integer"),
        ("-m paper-thd --set thd.texture=true", "colours or an image"),
        ("-m icp --set icp.pairing_mm=nan", "finite"),
        ("-m thd --set thd.order=3", "no effect"),
        ("-m paper-patches-ga --set nasal.divisions=4", "GA must run again"),
        ("-m paper-patches --select-people 2", "no method uses it"),
        ("-m fuzion", "neither a model file nor one of"),
        ("--protocol frgc", "frgc-roc3"),
        ("--max-fmr 1", "a fraction"),
        ("--max-fpir 1%", "plain number"),
        ("--threshold 3", "no calibration, by name: none here"),
        ("-m paper-thd,paper-curves --threshold 3", "by name: paper-thd, paper-curves"),
        ("--by sex", "no column 'sex'.*subject, role, group"),
        ("--sweep thd.order=1,2", "no effect"),
        ("--strangers 0.9", "at least 2 enrolled people"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(run, few, words, message):
    with pytest.raises(InputError, match=message):
        run("evaluate", few, *words.split())


def test_bosphorus_with_its_landmarks_and_published_figures(run, tmp_path):
    for person in range(3):
        for scan, code in enumerate(("N_N_0", "E_HAPPY_0", "YR_R10_0")):
            path, grid = tmp_path / f"bs00{person}/bs00{person}_{code}.bnt", surface(person, scan)
            data_sets.write_bnt(path, grid)
            data_sets.write_lm3(path.with_suffix(".lm3"), {"Nose tip": grid.reshape(-1, 3)[grid[..., 2].argmax()]})
    result = run("evaluate", tmp_path, "-m", "paper-patches", "--protocol", "bosphorus-expression", "--json")
    published = {
        figure["measure"]: (figure["ours"], figure["published"]) for figure in result["methods"][0]["published"]
    }
    assert (published["group:happy"], published["group:fear"][0]) == (pytest.approx((1, 0.9808)), None)
    assert (result["landmark_precision"]["tip"]["scans"], result["landmark_precision"]["tip"]["within_mm"]["10"]) == (
        6,
        1,
    )
    assert "85.1" in run("evaluate", tmp_path, "-m", "paper-thd", "--protocol", "bosphorus-pose")


def test_frgc_between_seasons_compares_every_pair(run, tmp_path):
    for person in range(3):
        for scan, season in enumerate(("Fall2003range", "Fall2003range", "Spring2004range")):
            data_sets.write_abs(
                tmp_path / season / f"0420{person}d{scan}.abs{'.gz' * (scan > 0)}", surface(person, scan)
            )
    (method,) = run("evaluate", tmp_path, "-m", "paper-patches", "--protocol", "frgc-roc3", "--json")["methods"]
    assert (method["measures"]["genuine_pairs"], method["measures"]["impostor_pairs"]) == (6, 12)
    assert method["published"][0] == {"measure": "eer", "published": 0.024, "ours": 0}


def test_bu_3dfe(run, tmp_path):
    for person, name in enumerate(("F0001", "M0001", "M0002")):
        for scan, code in enumerate(("NE00", "SU02")):
            data_sets.write_wrl(tmp_path / name / f"{name}_{code}WH_F3D.wrl", surface(person, scan))
    (method,) = run("evaluate", tmp_path, "-m", "paper-curves", "--protocol", "bu-3dfe-expression", "--json")["methods"]
    assert {"measure": "group:surprise", "published": 0.878, "ours": 1} in method["published"]


def test_the_report_draws_offline_and_shows_names_as_text(run, few, tmp_path):
    playwright = need_module("playwright.sync_api")
    need(shutil.which("chromium"), "chromium is not installed")
    group, manifest = "<b>[/grin]</b>\\u202e", few.with_name("marked\u2066.csv")
    manifest.write_text(few.read_text().replace(",smile", ",<b>[/grin]</b>\u202e"))
    report = tmp_path / "report.html"
    assert group in run("evaluate", manifest, "-m", "paper-patches-ga,paper-curves-ga", "--report", report)
    with playwright.sync_playwright() as driver:
        page, faults, requests = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        playwright.expect(page.locator("figure:has(.trace)")).to_have_count(9)
        assert (page.locator("th", has_text=group).count(), page.locator(".xtick", has_text=group).count()) == (3, 1)
        assert not {"\u202e", "\u2066"} & set(page.title() + page.locator("body").text_content())
        assert hashlib.sha256(manifest.read_bytes()).hexdigest() in page.locator("dl").inner_text()
        assert "chosen on the very trials" in page.locator(".warning").inner_text()
        nose = page.locator("figure", has_text="paper-patches-ga: ")
        assert nose.locator(".scatterlayer .point").count() == 88
    assert (faults, [url for url in requests if not url.startswith("data:")]) == ([], [report.as_uri()])


@pytest.mark.parametrize("kind", ["fusion", "patches", "curves", "thd"])
def test_a_trained_model_tells_other_people_apart(run, site, few, tmp_path, kind):
    nasal, path = kind in ("patches", "curves"), tmp_path / "ours.npz"
    if nasal:
        need_module("pymoo")
    trained = run("train", site, "--kind", kind, "-o", path, *(QUICK_GA if nasal else ()), "--json")
    fitted, calibrated = set(trained["fitted_subjects"]), set(trained["calibrated_subjects"])
    assert (len(fitted), len(calibrated), fitted & calibrated) == (12, 20, set())
    assert (load_model(path).name, load_model(path).recogniser.kind) == ("ours", kind)
    if nasal:
        assert load_model(path).recogniser.parameters.kfa == NasalModelParameters().kfa
    (method,) = run("evaluate", few, "-m", path, "--json")["methods"]
    assert method["fingerprint"] == trained["fingerprint"]
    assert method["overlap"] == {"status": "none", "trained": 0, "calibrated": 0, "recorded": 64}
    assert method["measures"]["rank1"]["value"] > 0.8
    assert method["measures"]["at_thresholds"]["fmr"]["value"] == 0


def test_scans_that_a_model_has_seen_are_known_under_any_name(run, site, few, tmp_path):
    trained = run("train", site, "-o", tmp_path / "first.npz", "--json")
    fitted, held_out = trained["fitted_subjects"][0], trained["calibrated_subjects"][0]
    for person, name in (site / fitted, "x"), (site / held_out, "y"), (few.parent / "p50", "z"):
        shutil.copytree(person, tmp_path / "renamed" / name)
    rows = [(path, path.parent.name, "", "") for path in sorted(site.glob("*/*.ply")) if path.parent.name != fitted]
    others = write_manifest(tmp_path / "others.csv", rows)
    run("calibrate", others, "-m", tmp_path / "first.npz", "-o", tmp_path / "derived.npz")
    old = RELEASES / "0.1.0/models/site-thd.npz"
    run("calibrate", others, "-m", old, "-o", tmp_path / "from-old.npz")
    assert load_model(tmp_path / "from-old.npz").fingerprint == load_model(old).fingerprint

    def seen(data, *models):
        result = run("evaluate", data, *(f"--model={model}" for model in models), "--json")
        return [tuple(each["overlap"].values())[:3] for each in result["methods"]], result

    found, result = seen(tmp_path / "renamed", tmp_path / "derived.npz", tmp_path / "from-old.npz", old, "fusion")
    assert found == [("some", 2, 2), ("some", 0, 2), ("unknown", 0, 0), ("none", 0, 0)]
    assert [("trained on 2 and calibrated on 2" in each, "unknown" in each) for each in result["warnings"]] == [
        (True, False),
        (False, False),
        (False, True),
    ]
    assert [each == "not_tested" for each in result["claims"][0]["verdicts"].values()] == [True, True, False, False]
    assert seen(few, tmp_path / "from-old.npz")[0] == [("unknown", 0, 0)]


@pytest.mark.parametrize("words", ["calibrate", "train", "train --kind thd"])
def test_bursts_train_and_calibrate_and_one_of_two_people_is_refused(run, site, tmp_path, words):
    rows = [(path, path.parent.name, "", "") for path in sorted(site.glob("*/*.ply"))]
    for person in range(30):  # so that some are among those who calibrate
        first, second, other = (tmp_path / f"{person}-{name}.ply" for name in ("first", "second", "other"))
        for path, grid in (first, surface(person, 2)), (second, surface(person, 3)), (other, surface(person + 60, 0)):
            data_sets.write_ply(path, grid)
        rows.append((f"{first}|{second}" if person % 2 else f"{first}|{other}", f"p{person:02}", "", ""))
    made = run(*words.split(), write_manifest(tmp_path / "bursts.csv", rows), "-o", tmp_path / "ours.npz", "--json")
    assert {failure["code"] for failure in made["failures"]} == {"mixed_burst"}
    whole = [tmp_path / f"{n}-second.ply" for n in range(1, 30, 2) if f"p{n:02}" in made["calibrated_subjects"]]
    recorded = set(load_model(tmp_path / "ours.npz").sources.calibrated)
    assert set() < {hashlib.sha256(path.read_bytes()).hexdigest() for path in whole} < recorded


def test_building_models_without_the_lab_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "autograd", None)
    with pytest.raises(InputError, match="autograd, from the lab extra"):
        CliRunner().invoke(build(), ["build-models", str(tmp_path), "--output", str(tmp_path)], catch_exceptions=False)


def test_a_model_trained_with_texture_refuses_scans_without(run, site, few, tmp_path):
    assert run("train", site, "--kind", "thd", "--texture", "-o", tmp_path / "skin.npz", "--json")["uses_texture"]
    with pytest.raises(InputError, match="colours or an image"):
        run("evaluate", few, "-m", tmp_path / "skin.npz")


def test_calibration_changes_the_thresholds_and_keeps_the_templates(run, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "calibrated on 32 subjects" in run("calibrate", site)
    shipped, ours = load_model("fusion"), load_model("fusion-calibrated.npz")
    assert (ours.fingerprint, ours.calibration.genuine_pairs) == (shipped.fingerprint, 32)
    assert ours.calibration.eer_threshold != shipped.calibration.eer_threshold
    with pytest.raises(InputError, match="exists"):
        run("calibrate", site)
    with pytest.raises(InputError, match="another name"):
        run("calibrate", site, "-o", "fusion.npz")


@pytest.mark.parametrize(("command", "needed"), [("calibrate", 20), ("train", 30)])
def test_too_few_people_are_told_how_many_are_needed(run, few, tmp_path, command, needed):
    with pytest.raises(InputError, match=f"at least {needed} subjects.*There are 9"):
        run(command, few, "-o", tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_faces_are_cached_only_on_request(site, few, tmp_path, monkeypatch):
    def cached_after(*words):
        assert CliRunner().invoke(build(), [*map(str, words), "--jobs", "1"], catch_exceptions=False).exit_code == 0
        return {path.relative_to(tmp_path).parts[0] for path in tmp_path.glob("*/**/nasion-features/*/*/*")}

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert not cached_after("train", site, "--kind", "thd", "--output", tmp_path / "trained.npz")
    assert not cached_after("calibrate", site, "--model", "thd", "--output", tmp_path / "calibrated.npz")
    assert not cached_after("evaluate", few)
    assert not cached_after("evaluate", few, "--no-cache", "--cache-dir", tmp_path / "given")
    assert cached_after("evaluate", few, "--cache-dir", tmp_path / "given") == {"given"}
    assert cached_after("evaluate", few, "--cache") == {"given", "home"}
