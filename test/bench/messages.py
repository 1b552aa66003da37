"""Queue to flow to queue, against one synced SQLite commit for each message."""
import contextlib
import json
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import SLUICE, Cost, Figure, benchmark, cost_of, median_ratio, require
from relay_site import UNTIL_IDLE

BODY = os.urandom(1024)
FAN_OUT = 100
# Each queue but the last has a flow that writes to the next. The first two multiply their input, to load the third.
QUEUES = {"Seed": FAN_OUT, "Spread": FAN_OUT, "In": 1, "Out": 0}


class MessageSite:
    def __init__(self, scratch: Path, count: int) -> None:
        self.home, self.count = Path(tempfile.mkdtemp(dir=scratch)), count
        (self.home / "etc").mkdir()
        (self.home / "flows").mkdir()
        config = "".join(f'<queue purpose="{name}"/>' for name in QUEUES)
        for (name, copies), following in zip(QUEUES.items(), list(QUEUES)[1:]):
            config += f"""<adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="{name}">
                <listener><topic>{name}</topic></listener>
                <configuration><param name="JndiDestinationKey" value="{name}"/></configuration></adapter>"""
            steps = '<XPDintegActivity Name="Read" ActivityName="XPDINTEG_MESSAGE_READ"/>'
            steps += "".join(f"""<XPDintegActivity Name="Write{number}" ActivityName="XPDINTEG_MESSAGE_WRITE"
                                 JndiOutputDestinationKey="{following}"/>""" for number in range(copies))
            (self.home / f"flows/{name}.flow").write_text(f'<Process Name="{name}" Trigger="{name}">{steps}</Process>')
        (self.home / "etc/sluice.xml").write_text(f'<sluice location-id="bench">{config}</sluice>')
        self.ask("flow", "pause", "In")
        for _ in range(count // FAN_OUT ** 2):
            self.ask("queue", "put", "Seed", stdin=BODY)
        cost_of(UNTIL_IDLE, self.home)
        self.ask("flow", "resume", "In")

    def ask(self, *words: str, stdin: bytes = b"") -> bytes:
        return subprocess.check_output([SLUICE, *words, "--home", self.home], input=stdin)

    def forward(self) -> Cost:
        cost = cost_of(UNTIL_IDLE, self.home)
        queues = json.loads(self.ask("queue", "list", "--json"))
        require([queue["depth"] for queue in queues] == [0, 0, 0, self.count], f"the queues are {queues}")
        with contextlib.closing(sqlite3.connect(self.home / "var/sluice.db")) as store:
            [(whole,)] = store.execute("SELECT count(DISTINCT id) FROM messages WHERE body = ?", [BODY])
        require(whole == self.count, "a body was changed")
        return cost


def seconds_for_each_commit(scratch: Path, count: int = 5000) -> float:
    """The plain way to move messages durably. Its rate does not change with their number, so a sample does."""
    path = Path(tempfile.mkdtemp(dir=scratch), "queue.db")
    with contextlib.closing(sqlite3.connect(path)) as store:
        store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                            "CREATE TABLE source(body BLOB); CREATE TABLE target(body BLOB)")
        with store:
            store.executemany("INSERT INTO source VALUES (?)", [[BODY]] * count)
        os.sync()
        began = time.monotonic()
        for number in range(1, count + 1):
            with store:
                store.execute("INSERT INTO target SELECT body FROM source WHERE rowid = ?", [number])
                store.execute("DELETE FROM source WHERE rowid = ?", [number])
        seconds = time.monotonic() - began
        require(store.execute("SELECT count(*) FROM target").fetchone() == (count,), "the loop lost messages")
    return seconds / count


@benchmark
def messages(scratch: Path, rounds: int) -> Iterator[Figure]:
    count = 100_000
    ours, loop = zip(*((MessageSite(scratch, count).forward().seconds / count, seconds_for_each_commit(scratch))
                       for _ in range(rounds)))
    yield Figure("100,000 messages of 1 KiB: rate over a commit each", median_ratio(loop, ours), at_least=10,
                 detail=f"{1 / statistics.median(ours):.0f} messages/s")
