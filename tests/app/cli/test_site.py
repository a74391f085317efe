"""A site's first weeks, with nothing but the command line."""

import shutil

from harness.servers import unique
from tests.needs import EXAMPLES

HEADER = "Staff list;;;;;\n\nSubject;Display Name;Credentials;Valid Until;Groups;Path\n"
WEEKS = [
    """e1;Front desk;0001;31.12.2099;Lobby;a-neutral.ply
e2;Lab lead;0002;31.12.2099;"Lobby; Lab";b-neutral.ply
e3;Night guard;0003;;Lobby;
""",
    # Two swap their cards, the guard has left, and a trainee has joined.
    """e1;Front desk;0002;31.12.2099;Lobby;a-neutral.ply
e2;Lab lead;0001;31.12.2099;"Lobby; Lab";b-neutral.ply
e4;Trainee;0004;;Lobby;
""",
    # The lab's lead has left, and the trainee has been scanned and takes over the lab.
    """e1;Front desk;0002;31.12.2099;Lobby;a-neutral.ply
e2;Lab lead;0001;31.03.2020;"Lobby; Lab";b-neutral.ply
e4;Trainee;0004;;"Lobby; Lab";stranger.ply
""",
]


def test_a_site_is_set_up_run_for_two_weeks_and_questioned(nasion, tmp_path):
    site, folder = unique("site"), shutil.copytree(EXAMPLES, tmp_path / "hr")
    assert nasion("galleries", "create", site, "--time-zone", "Europe/Berlin").code == 0
    doors = {group: unique(group) for group in ("lobby", "lab")}
    for group, door in doors.items():
        assert nasion("devices", "create", door, "-g", site, "--group", group, "--no-zone").code == 0
        (folder / group).write_text(nasion("keys", "create", door, "--role", "door", "--device", door).out)

    def sync(week, **answers):
        (folder / "staff.csv").write_text(HEADER + WEEKS[week], encoding="utf-8-sig")
        return nasion("subjects", "sync", folder / "staff.csv", "-g", site, "--deactivate-missing", **answers)

    def causes(door, scan, card=None):
        route = ["verify", "--card", card] if card else ["identify"]
        return nasion(*route, folder / f"{scan}.ply", "--key-file", folder / door, "--json").json["causes"]

    def states():
        found = nasion("subjects", "list", "-g", site, "--json").json["items"]
        return {each["subject_id"]: (each["state"], len(each["samples"])) for each in found}

    assert sync(0).code == 0
    assert causes("lobby", "a-smile", "0001") == causes("lab", "b-neutral") == []
    assert causes("lab", "a-smile", "0001") == ["not_in_group"]

    assert sync(1, typed="n\n").code == 2
    assert states() == {"e1": ("active", 1), "e2": ("active", 1), "e3": ("active", 0)}
    assert sync(1, typed="y\n").code == 0
    assert causes("lobby", "a-smile", "0002") == []
    assert causes("lobby", "a-smile", "0001") == ["below_threshold"]

    assert sync(2).code == 0
    assert states() == {"e1": ("active", 1), "e2": ("expired", 1), "e3": ("inactive", 0), "e4": ("active", 1)}
    assert causes("lab", "stranger") == []
    assert causes("lab", "b-neutral") == ["expired"]

    why = nasion("subjects", "attempts", "e2", "-g", site, "--refused", "--limit", 1).out
    assert all(part in why for part in ("Lab lead", doors["lab"], "expired", " >= "))
    assert "2020-03-31" in nasion("subjects", "show", "e2", "-g", site).out
    at_lab = nasion("devices", "attempts", doors["lab"], "--refused", "--json").json["items"]
    assert [(each["subject_id"], each["causes"]) for each in at_lab] == [("e2", ["expired"]), ("e1", ["not_in_group"])]
    changes = nasion("audit", "-g", site, "--subject", "e2", "--action", "subject.updated").out
    assert "valid_until: 2099-12-31 -> 2020-03-31" in changes
