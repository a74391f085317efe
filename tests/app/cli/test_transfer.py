from harness.servers import unique
from nasion.app.client.connection import Client
from tests.app.scans import A, Gallery
from tests.needs import EXAMPLES


def test_a_gallery_goes_through_a_private_file_that_is_whole_or_absent(nasion, sqlite_server, tmp_path, monkeypatch):
    gallery, file, name = Gallery(sqlite_server), tmp_path / "out/pilot.gallery", unique("moved")
    gallery.enrol("a", A)
    with monkeypatch.context() as patch:  # a proxy that ends a broken reply as if it were whole
        download = Client.download
        patch.setattr(Client, "download", lambda *route, **request: [b"".join(download(*route, **request))[:-9]])
        assert "cut short" in nasion("galleries", "export", gallery.name, file).err
    assert not list(file.parent.iterdir())

    passphrase = nasion("galleries", "export", gallery.name, file).out.splitlines()[-1]
    assert file.stat().st_mode & 0o077 == 0
    assert "exists" in nasion("galleries", "export", gallery.name, file).err
    assert "no passphrase" in nasion("galleries", "import", file).err
    (tmp_path / "passphrase").write_text(f"\ufeff{passphrase}\r\n", encoding="utf-8")
    imported = nasion("galleries", "import", file, "--name", name, "--passphrase-file", tmp_path / "passphrase")
    assert "API keys do not travel" in imported.out
    assert nasion("verify", EXAMPLES / "a-smile.ply", "--subject", "a", "--gallery", name).code == 0
