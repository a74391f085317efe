import signal
import stat
import subprocess
import sys

import pytest
from sqlalchemy import select

from harness.servers import Server
from nasion.app.audit.tables import audit_log
from nasion.app.base import private_files
from nasion.app.base.caller import SYSTEM
from nasion.app.crypto.secret_keys import WrongSecretKey
from nasion.app.maintenance.backup import back_up, restore
from nasion.app.runtime.runtime import open_runtime
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError
from tests.app.sealed import add_sealed_row, opened_values

SECRET_KEY = "a-secret-key-for-tests-only"
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture
def backup(runtime, tmp_path):
    add_sealed_row(runtime, "a template " * 100)
    with runtime.database.write() as connection:
        runtime.audit.record(connection, SYSTEM, "verify", "match", subject_id="Zoë", score=0.1, details={"a": [1]})
    back_up(runtime.settings.model_copy(update={"secret_key": None}), tmp_path / "backup")
    return tmp_path / "backup"


def decisions(runtime):
    with runtime.database.read() as connection:
        return connection.execute(select(audit_log).filter_by(action="verify")).all()


def test_a_backup_of_either_database_restores_into_the_other(runtime, backup, postgres, tmp_path):
    url = None if runtime.settings.database_url else postgres.new_database()
    other = Settings(data_dir=tmp_path / "other", database_url=url, secret_key=SECRET_KEY)
    assert restore(other, backup).rows["webhooks"] == 1
    with open_runtime(other) as restored:
        assert opened_values(restored) == opened_values(runtime)
        assert decisions(restored) == decisions(runtime)


@on_sqlite
def test_a_backup_is_private_and_useless_without_the_key(backup, tmp_path):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert SECRET_KEY.encode() not in backup.read_bytes()
    assert b"a template" not in backup.read_bytes()
    for key in (None, "another"):
        with pytest.raises(WrongSecretKey):
            restore(Settings(data_dir=tmp_path / "other", secret_key=key), backup)
    assert list((tmp_path / "other").iterdir()) == []


@on_sqlite
def test_nothing_is_overwritten(runtime, backup):
    with pytest.raises(InputError, match="exists"):
        back_up(runtime.settings, backup)
    with pytest.raises(InputError, match="in use"):
        restore(runtime.settings, backup)


@on_sqlite
def test_a_file_that_is_no_whole_backup_is_refused(backup, tmp_path):
    whole = backup.read_bytes()
    for damaged in (b"", b"some text" * 100, whole[:-5000]):
        backup.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            restore(Settings(data_dir=tmp_path / "other", secret_key=SECRET_KEY), backup)


def test_the_wrong_data_folder_does_not_give_an_empty_backup(tmp_path):
    with pytest.raises(InputError, match="empty"):
        back_up(Settings(data_dir=tmp_path), tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


@on_sqlite
@pytest.mark.parametrize(
    ("command", "ending"), [("backup", signal.SIGHUP), ("backup", signal.SIGTERM), ("restore", signal.SIGTERM)]
)
def test_a_command_that_is_told_to_end_leaves_no_partial_file(backup, tmp_path, command, ending):
    # The signal comes when all has been copied and nothing committed.
    script = (
        "import signal; from nasion.app.cli.main import main; from nasion.app.maintenance import backup;"
        f"signal.signal({ending}, signal.SIG_DFL); copy = backup._copy;"
        f"backup._copy = lambda *both: (copy(*both), signal.raise_signal({ending})); main()"
    )
    host, out = Server(tmp_path), tmp_path / "out"
    file, data_dir = (out / "new", host.data_dir) if command == "backup" else (backup, out)
    ended = subprocess.run([sys.executable, "-c", script, command, file], env=host.environment(data_dir=data_dir))
    assert [path.name for path in out.iterdir()] == ([] if command == "backup" else ["nasion.db"])
    assert ended.returncode == 128 + ending
    if command == "restore":
        assert restore(Settings(data_dir=out, secret_key=SECRET_KEY), backup).rows["webhooks"] == 1


@on_sqlite
def test_what_a_killed_backup_left_goes_with_a_later_one(runtime, tmp_path, monkeypatch):
    script = "import os; from nasion.app.cli.main import main; os.fsync = lambda _: os.kill(os.getpid(), 9); main()"
    out = tmp_path / "out"
    subprocess.run([sys.executable, "-c", script, "backup", out / "killed"], env=Server(tmp_path).environment())
    (left,) = out.iterdir()
    back_up(runtime.settings, out / "meanwhile")  # it might still be at work
    assert left.exists()
    monkeypatch.setattr(private_files, "ABANDONED_SECONDS", 0)
    back_up(runtime.settings, out / "later")
    assert sorted(path.name for path in out.iterdir()) == ["later", "meanwhile"]
