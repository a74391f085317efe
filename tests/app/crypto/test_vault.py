import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from nasion.app.crypto.secret_keys import WrongSecretKey
from nasion.app.crypto.tables import data_keys
from nasion.app.crypto.vault import Damaged
from nasion.app.events.tables import webhooks
from nasion.app.maintenance import rotation
from nasion.app.runtime.runtime import open_runtime
from nasion.app.settings import Settings
from nasion.core.base.errors import InputError
from tests.app.sealed import add_sealed_row, opened_values, sealed_values


def with_keys(settings, current, successor=None):
    keys = {"secret_key": SecretStr(current), "next_secret_key": successor and SecretStr(successor)}
    return open_runtime(settings.model_copy(update=keys))


def test_a_value_opens_only_unaltered_and_in_its_own_place(runtime):
    row_id = add_sealed_row(runtime, "a template")
    sealed = sealed_values(runtime)[row_id]
    assert b"template" not in sealed
    assert runtime.vault.open(webhooks.c.url, sealed, row_id) == b"a template"
    for column, value, row in [
        (webhooks.c.url, sealed, "another row"),
        (webhooks.c.secret, sealed, row_id),
        (webhooks.c.url, sealed[:-1] + bytes([sealed[-1] ^ 1]), row_id),
        (webhooks.c.url, sealed[:6], row_id),
    ]:
        with pytest.raises(Damaged):
            runtime.vault.open(column, value, row)


def test_postgresql_makes_no_key_of_its_own(postgres, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres.new_database())
    with pytest.raises(InputError, match="needs NASION_SECRET_KEY"), open_runtime(settings):
        pass


def test_a_lost_key_file_is_not_replaced_by_a_new_one(tmp_path):
    with open_runtime(Settings(data_dir=tmp_path)):
        (tmp_path / "secret-key").unlink()
    with pytest.raises(WrongSecretKey, match="missing"), open_runtime(Settings(data_dir=tmp_path)):
        pass
    assert not (tmp_path / "secret-key").exists()


def test_rotation_loses_nothing_that_a_replica_writes_meanwhile(settings, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_ROWS", 7)
    done = threading.Event()
    with with_keys(settings, "old") as thief, with_keys(settings, "old", "new") as replica:
        written = {add_sealed_row(replica, str(number)): str(number) for number in range(20)}
        digest = replica.vault.digest("card")

        def keep_writing():
            while not done.wait(0.01):
                written[add_sealed_row(replica, "meanwhile")] = "meanwhile"
                assert opened_values(replica) == written

        with ThreadPoolExecutor() as threads, with_keys(settings, "old", "new") as host:
            writing = threads.submit(keep_writing)
            try:
                assert rotation.rotate(host).values >= 40
            finally:
                done.set()
            writing.result()

        # The thief has the old secret key and the old data key, as an old backup would give them.
        for row_id, value in list(sealed_values(thief).items())[::10]:
            with pytest.raises(WrongSecretKey):
                thief.vault.open(webhooks.c.url, value, row_id)
        with pytest.raises(WrongSecretKey):
            add_sealed_row(thief, "under the old key")
    with with_keys(settings, "new") as restarted:
        assert (opened_values(restarted), restarted.vault.digest("card")) == (written, digest)


def test_an_interrupted_rotation_of_a_generated_key_loses_nothing_and_can_be_finished(tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path)
    with open_runtime(settings) as runtime:
        written = {add_sealed_row(runtime, "kept"): "kept"}
        old_key = (tmp_path / "secret-key").read_text()
        with monkeypatch.context() as patch:
            patch.setattr(rotation.time, "sleep", lambda _: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                rotation.rotate(runtime)
    with open_runtime(settings) as runtime:
        assert opened_values(runtime) == written
        assert rotation.rotate(runtime).retired_key_file.read_text() == old_key
    with with_keys(settings, (tmp_path / "secret-key").read_text()) as runtime:
        assert opened_values(runtime) == written
    with pytest.raises(WrongSecretKey), with_keys(settings, old_key):
        pass


@pytest.mark.parametrize("successor", [None, "old"])
def test_rotation_needs_a_new_key(tmp_path, successor):
    opened = with_keys(Settings(data_dir=tmp_path), "old", successor)
    with opened as runtime, pytest.raises(InputError, match="NASION_NEXT_SECRET_KEY"):
        rotation.rotate(runtime)


@pytest.mark.parametrize(("key_id", "wrapped"), [(0, bytes(76)), (1, b"")])
def test_a_damaged_data_key_is_not_taken_for_a_wrong_secret_key(tmp_path, key_id, wrapped):
    with open_runtime(Settings(data_dir=tmp_path)) as runtime, runtime.database.write() as connection:
        connection.execute(data_keys.update().filter_by(id=key_id).values(wrapped=wrapped))
    with pytest.raises(InputError, match=f"row {key_id} .* is damaged"), open_runtime(Settings(data_dir=tmp_path)):
        pass
