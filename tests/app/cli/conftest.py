import io
import json
import sys
from types import SimpleNamespace

import pytest

from nasion.app.cli.main import main
from tests.app.scans import Gallery


@pytest.fixture
def nasion(sqlite_server, monkeypatch, capsys, tmp_path):
    """Runs a command as on the server's own machine."""
    for name in ("URL", "API_KEY", "API_KEY_FILE", "HOST"):
        monkeypatch.delenv(f"NASION_{name}", raising=False)
    monkeypatch.setenv("NASION_PORT", str(sqlite_server.settings["port"]))
    monkeypatch.setenv("NASION_ADMIN_KEY", sqlite_server.admin_key)
    monkeypatch.setenv("NASION_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["nasion", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err, json="--json" in arguments and json.loads(out))

    return run


@pytest.fixture
def gallery(sqlite_server):
    return Gallery(sqlite_server)
