"""Writes the home of a new store format, which test_earlier_homes.py opens from then on:

    PYTHONPATH=test python3 -m homes.write test/homes/format-N.tar.xz

The archive of a released format is never written again.
"""
import lzma
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from harness import BUILD, KILLED, PROJECT, adapter, inject, queue, step
from head_office import CANARY, ManagedSite
from homes.archive import pack, place_in
from host.steps import ASSEMBLE, CONFIRM, READ, WRITE

LARGE = bytes(range(251)) * 800


def configure(site):
    # With its nightly timer, what the home does would depend on the day on which it is opened.
    site.write("etc/sluice.xml", re.sub(r'<adapter type="SLUICE_TIMER_ADAPTER".*?</adapter>', "", site.config(),
                                        flags=re.DOTALL))
    site.configure(queue("Kept", duplicate_window="14d"))
    flows = {"Create": [{**WRITE, "DestinationCreationMode": "CREATE"}], "Paused": [WRITE],
             "Deliver": [WRITE, {**WRITE, "NameTemplate": "journal", "DestinationCreationMode": "APPEND"}]}
    for name, steps in flows.items():
        site.configure(queue(name), adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", name, name, JndiDestinationKey=name))
        site.flow(name, name, ASSEMBLE, *steps)
    site.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Sales", "sale", SourcePath="datatrans/in", Ready="RENAMED",
                           SequencePattern=r"(\d+)"))
    site.flow("Sales", "sale", READ, step("XPDINTEG_FILE_TO_MESSAGE_WRITE", JndiDestinationKey="ResOutQ"), CONFIRM)


def advance_keys(site):
    site.drop("sale1", "first sale")
    site.write("rows.sql", "CREATE TABLE vendor (id INTEGER); INSERT INTO vendor VALUES (1), (2)")
    site.do("db", "run", site.path / "rows.sql")
    site.do("pubmgr", "add", "Vendors", "Created", "--input-key=last", "--key-field=id", "--key=0",
            "--api=SELECT id FROM vendor WHERE id > :last ORDER BY id@sql://Default")
    site.run()


def park(site):
    for name, body in (("small", b"parked"), ("large", LARGE)):
        site.write(site.outbox / name, "in the way")
        site.put("Create", body, DestinationName=name)
    site.refuse("run", "--until-idle")


def leave_intents_open(site):
    site.write(site.outbox / "journal", "earlier;")
    site.put("Deliver", "decided", DestinationName="decided")
    assert site.attempt("run", "--until-idle", env=inject(calls="rename", path=site.outbox)).returncode == KILLED
    assert site.depth("Deliver") == 0 and "decided" not in site.delivered()


def write(site):
    configure(site)
    advance_keys(site)
    park(site)
    site.put("Kept", "Müller €", "--id", "small", Till="7")
    site.put("Kept", LARGE, "--id", "large")
    site.put("Kept", "", "--id", "urgent", "--priority", 9)
    site.do("user", "add", "admin", "--role", "admin", "--role", "prices", stdin=CANARY)
    site.do("plugin", "stop", "mail")
    site.do("flow", "pause", "Paused")
    site.put("Paused", "waited", DestinationName="waited")
    leave_intents_open(site)


def main(archive):
    with tempfile.TemporaryDirectory() as folder:
        site = ManagedSite(place_in(Path(folder)))
        write(site)
        shutil.rmtree(site.path / "var/log", ignore_errors=True)
        pack(site.path, archive)
        packed = lzma.decompress(archive.read_bytes())
        for local in (folder, PROJECT, BUILD, os.statvfs(folder).f_fsid or folder):
            assert str(local).encode() not in packed, f"the archive names {local}"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
