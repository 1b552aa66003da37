"""Each format-N.tar.xz is a home that write.py made with the version of that format. All must open whole."""
import contextlib
import os
import re
import shutil
import sqlite3
import time
from pathlib import Path

import pytest
from databases import parse_rows
from harness import wait_for
from head_office import CANARY, ManagedSite
from homes.archive import place_in, unpack
from homes.write import LARGE
from probes import standing
from wall_clock import DAY, WallClock

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


class EarlierSite(ManagedSite):
    def __init__(self, archive, folder):
        super().__init__(place_in(folder))
        shutil.rmtree(self.path)
        unpack(archive, self.path)


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def site(request, tmp_path):
    return EarlierSite(request.param, tmp_path)


def test_the_present_format_has_its_home(home):
    present = re.search(r"format (\d+)", home.do("--version"))[1]
    assert f"format-{present}.tar.xz" in [archive.name for archive in ARCHIVES]


def test_its_configuration_and_flows_pass_and_the_host_is_healthy(site):
    site.do("check")
    site.do("errors", "discard", "--all")
    site.do("flow", "resume", "Paused")
    site.do("plugin", "start", "mail")
    with site.running():
        wait_for(lambda: site.status()["healthy"])


def test_queued_messages_keep_their_order_bytes_headers_and_ids(site):
    site.run()
    messages = site.take_all("Kept")
    assert [(one["id"], one["body"]) for one in messages] == [
        ("urgent", b""), ("small", "Müller €".encode()), ("large", LARGE)]
    assert messages[1]["headers"] == {"Till": "7"}


def test_a_day_later_it_knows_its_history_and_the_ids_that_it_has_seen(site):
    clock = WallClock(site)
    clock.shift((site.path / "etc/sluice.xml").stat().st_mtime + DAY - time.time())
    for name in ("small", "new"):
        site.do("queue", "put", "Kept", "--id", name, env=clock.env)
    assert site.depth("Kept") == 4 and "sale1" in site.do("history", "sale1", env=clock.env)


def test_open_intents_are_carried_out_once(site):
    assert "decided" not in site.delivered()
    site.run()
    assert sorted(os.listdir(site.outbox)) == ["decided", "journal", "large", "small"]
    assert (site.delivered()["decided"], site.delivered()["journal"]) == (b"decided", b"earlier;decided")


def test_keys_go_on_from_where_they_were(site):
    site.drop("sale2", "second sale")
    site.write("rows.sql", "INSERT INTO vendor VALUES (3)")
    site.do("db", "run", site.path / "rows.sql")
    site.run()
    assert [message["body"] for message in site.take_all("ResOutQ")] == [b"first sale", b"second sale"]
    events = [parse_rows(one["body"]) for one in site.take_all("EventQ") if one["headers"].get("Event") == "Created"]
    assert events == [[{"id": "1"}, {"id": "2"}], [{"id": "3"}]]


def test_parked_input_can_be_retried(site):
    assert ["CREATE" in entry["reason"] for entry in site.ask("errors", "list")] == [True, True]
    for name in ("small", "large"):
        (site.outbox / name).unlink()
    site.do("errors", "retry", "--all")
    site.run()
    assert (site.delivered()["small"], site.delivered()["large"]) == (b"parked", LARGE)


def test_users_keep_their_roles_and_passwords(site):
    assert [(user["name"], user["roles"]) for user in site.ask("user", "list")] == [("admin", ["admin", "prices"])]
    site.take_all("ResOutQ")
    site.set_control(DefaultRole="admin")
    for password, denied in ((CANARY, False), ("another", True)):
        reply = site.order("BrowseQueue", DestinationName="LogQ", ControlUser="admin", ControlPassword=password)
        assert reply.startswith("DENIED") == denied


def test_what_an_operator_has_stopped_stays_stopped(site):
    site.run()
    assert standing(site, "mail")[1] == "RESOLVED" and site.depth("Paused") == 1
    site.do("flow", "resume", "Paused")
    site.run()
    assert site.delivered()["waited"] == b"waited"


@pytest.mark.parametrize("killed", [False, True], ids=["stopped", "killed"])
def test_a_home_of_a_later_format_is_refused_untouched(site, killed):
    """A host that was killed leaves its last commits in the store's log."""
    def files():
        return {path: path.read_bytes() for path in site.path.rglob("*")
                if path.is_file() and path.parent.name != "log"}

    with contextlib.closing(sqlite3.connect(site.path / "var/sluice.db")) as store:
        store.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 99")
        left_by_a_kill = files()
    for path, content in left_by_a_kill.items() if killed else ():
        path.write_bytes(content)
    before = files()
    for words in (["run", "--until-idle"], ["queue", "put", "Kept"], ["config", "apply"], ["plugin", "stop", "ftp"],
                  ["errors", "discard", "--all"], ["user", "remove", "admin"]):
        assert "format 99" in site.refuse(*words)
        after = files()
        assert [path.name for path in before.keys() | after.keys() if before.get(path) != after.get(path)] == []
