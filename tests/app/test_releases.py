"""What each release wrote must open in every later one, and its own model files must give the scores that it gave.

If a score moves, stored templates would be compared with others made in another way. Never record the scores again:
give the model file a new format version, and keep what the old one means.
"""

import gzip
import json
import shutil

import psycopg
import pytest

from harness.servers import Server, wait_for
from nasion.core.library import compare
from nasion.core.matching.model import load_model
from tests.needs import RELEASES
from tests.releases import measure
from tests.releases.measure import SAMPLES, send

FIRST = RELEASES / "0.1.0"
# Another processor rounds differently, which can move a value to the next histogram bin or the next float16.
TOLERANCES = {"site-fusion": 0.05, "site-patches": 0.001, "site-curves": 0.001, "site-thd": 0.001}

each_release = pytest.mark.parametrize("release", sorted(RELEASES.glob("[0-9]*")), ids=lambda folder: folder.name)


def recorded_in(release):
    return json.loads((release / "recorded.json").read_text())


def as_recorded(values, model):
    return pytest.approx(values, abs=TOLERANCES[model])


def holds(reply, recorded):
    """A later release may add members and items, and using a key or a subject moves its time."""
    if isinstance(reply, dict) and isinstance(recorded, dict):
        names = recorded.keys() - {"last_used_at"}
        return all(name in reply and holds(reply[name], recorded[name]) for name in names)
    if isinstance(reply, list) and isinstance(recorded, list):
        return all(any(holds(item, wanted) for item in reply) for wanted in recorded)
    return reply == recorded


def wait_for_rebuild(server, gallery):
    wait_for(lambda: server.admin.get(f"/v1/galleries/{gallery}").raise_for_status().json()["rebuild"] is None)


@each_release
@pytest.mark.parametrize("model", TOLERANCES)
def test_its_model_files_keep_their_fingerprints_and_scores(release, model):
    recorded = recorded_in(release)
    then = recorded["models"][model]
    now = measure.of_model(release / "models" / f"{model}.npz", release / "scans", recorded["probes"])
    assert now["fingerprint"] == then["fingerprint"]
    assert now["threshold"] == pytest.approx(then["threshold"])
    assert now["scores"] == as_recorded(then["scores"], model)


@pytest.fixture
def upgraded(release, stored, tmp_path, request):
    """Today's service on what the release stored."""
    content = gzip.decompress((release / f"{stored}.gz").read_bytes())
    url = request.getfixturevalue("postgres").new_database() if stored == "postgres.sql" else None
    server = Server(tmp_path, database_url=url, models_dir=release / "models", deliver_webhooks=False, workers=1)
    server.data_dir.mkdir()
    if stored == "sqlite.db":
        (server.data_dir / "nasion.db").write_bytes(content)
    elif stored == "postgres.sql":
        # pg_dump's backslash commands are for psql alone.
        statements = b"".join(line for line in content.splitlines(True) if not line.startswith(b"\\"))
        with psycopg.connect(url) as connection:
            connection.execute(statements)
    else:
        (tmp_path / "backup").write_bytes(content)
        server.command("restore", tmp_path / "backup").check_returncode()
    with server:
        yield server


@each_release
@pytest.mark.parametrize("stored", ["sqlite.db", "postgres.sql", "postgres.backup"])
def test_what_it_stored_is_whole_and_scores_as_it_did(release, stored, upgraded):
    recorded, scans = recorded_in(release), release / "scans"
    database, probes = recorded["databases"][stored.partition(".")[0]], recorded["probes"]
    for path, reply in database["replies"].items():
        assert holds(upgraded.admin.get(path).raise_for_status().json(), reply), path
    assert all(each["learn_site"] for each in upgraded.admin.get("/v1/galleries").json()["items"])
    assert_decides_rightly(upgraded, database["keys"], scans, probes)
    assert send(upgraded.admin, "enroll", scans / SAMPLES[0], subject_id="a", once=True)["already_held"]

    for model, then in database["galleries"].items():
        now = measure.of_gallery(upgraded.admin, model, scans, probes)
        assert now["calibration"] == pytest.approx(then["calibration"]), model
        assert now["scores"] == {subject: as_recorded(scores, model) for subject, scores in then["scores"].items()}

    def assert_scores_a_as(gallery, model):
        now = measure.of_gallery(upgraded.admin, gallery, scans, probes)
        assert now["scores"]["a"] == as_recorded(database["galleries"][model]["scores"]["a"], model)

    # Templates that are made and merged today, from the stored surfaces and from the scans, equal the stored ones.
    for model in database["galleries"]:
        upgraded.admin.patch("/v1/galleries/default", json={"model": model}).raise_for_status()
        wait_for_rebuild(upgraded, "default")
        assert_scores_a_as("default", model)
    upgraded.admin.post("/v1/galleries", json={"name": "new", "model": "site-fusion"}).raise_for_status()
    for sample in SAMPLES:
        send(upgraded.admin, "enroll", scans / sample, gallery="new", subject_id="a", force=True)
    assert_scores_a_as("new", "site-fusion")


def assert_decides_rightly(server, keys, scans, probes):
    """The default gallery follows the shipped model, whose scores a release may change."""
    door = server.client(keys["door"])
    for name, options in probes.items():
        person = name.partition("-")[0]
        assert send(door, "identify", scans / name, **options)["subject_id"] == (
            person if person != "stranger" else None
        )
        assert send(door, "verify", scans / name, credential="card-2", **options)["match"] == (person == "a")
    assert door.get("/v1/keys").status_code == 403
    assert server.client(keys["revoked"]).get("/v1/whoami").status_code == 401


def test_the_first_database_of_one_subject_opens(tmp_path):
    server = Server(tmp_path, deliver_webhooks=False, workers=1)
    server.data_dir.mkdir()
    shutil.copy(FIRST / "database.sqlite", server.data_dir / "nasion.db")
    with server:
        assert_serves_the_one_subject(server)


def test_its_backup_moves_to_postgresql_and_there_to_a_new_key(tmp_path, postgres):
    successor = tmp_path / "next-key"
    successor.touch()
    url = postgres.new_database()
    server = Server(tmp_path, database_url=url, next_secret_key_file=successor, deliver_webhooks=False, workers=1)
    server.command("restore", FIRST / "backup.sqlite").check_returncode()
    with server:
        successor.write_text("the next key")
        server.command("rotate-key").check_returncode()
        assert_serves_the_one_subject(server)
        assert send(server.admin, "enroll", FIRST / "scan.ply", subject_id="b", force=True)["subject_id"] == "b"


def assert_serves_the_one_subject(server):
    decision = send(server.admin, "verify", FIRST / "scan.ply", credential="card-1")
    assert (decision["match"], decision["subject_id"]) == (True, "a")
    assert send(server.admin, "identify", FIRST / "scan.ply")["subject_id"] == "a"
    assert server.admin.get("/v1/galleries/default/subjects/a").json()["metadata"] == {"floor": 2}
    assert server.admin.get("/v1/audit", params={"action": "sample.enrolled"}).json()["items"]
    assert server.admin.get("/v1/webhooks").json()["items"][0]["url"].endswith("/hook")


def test_the_first_model_file_opens_and_scores():
    assert compare(FIRST / "scan.ply", FIRST / "scan.ply", model=load_model(FIRST / "model.npz"), max_fmr=None).match
