"""Queue to PostgreSQL, against a client that commits once for each message; and the memory of a large result."""
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import PROJECT, SLUICE, Cost, Figure, benchmark, cost_of, median_ratio, require
from relay_site import UNTIL_IDLE

sys.path.append(str(PROJECT / "test"))
from servers.database_servers import PASSWORD, USER, postgres  # noqa: E402

FAN_OUT = 100
MESSAGE = b'<sale till="7"><sku>00123</sku><amount>12.50</amount></sale>'
INSERT = "INSERT INTO sale (till, sku, amount) VALUES (?, ?, ?)"
MILLION = "SELECT n, 'article ' || n AS name, n * 0.25 AS amount, now() AS at FROM generate_series(1, 1000000) AS n"


class DatabaseSite:
    """A fresh home with the shipped flows. Two more multiply a message, to load the queue quickly."""

    def __init__(self, scratch: Path, uri: str) -> None:
        self.home = Path(tempfile.mkdtemp(dir=scratch))
        self.ask("init", str(self.home))
        source = {"DBURI": uri, "USER": USER, "PASSWORD": PASSWORD}
        more = "".join(f'<param name="Default.{name}" value="{value}"/>' for name, value in source.items())
        more = f'<component name="database">{more}</component>'
        for name, following in (("Seed", "Spread"), ("Spread", "Sales"), ("Sales", "")):
            more += f"""<queue purpose="{name}"/><adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="{name}">
                <listener><topic>{name}</topic></listener>
                <configuration><param name="JndiDestinationKey" value="{name}"/></configuration></adapter>"""
            copy = f'ActivityName="XPDINTEG_MESSAGE_WRITE" JndiOutputDestinationKey="{following}"'
            store = [f'''ActivityName="XPDINTEG_MESSAGE_TO_DB_XML" SQL="{INSERT}" Column_1="xpath:/sale/@till"
                         Column_2="xpath:/sale/sku" Column_3="xpath:/sale/amount"''',
                     'ActivityName="XPDINTEG_DB_WRITE"']
            steps = ['ActivityName="XPDINTEG_MESSAGE_READ"', *([copy] * FAN_OUT if following else store)]
            text = "".join(f'<XPDintegActivity Name="Step{number}" {step}/>' for number, step in enumerate(steps))
            (self.home / f"flows/{name}.flow").write_text(f'<Process Name="{name}" Trigger="{name}">{text}</Process>')
        config = self.home / "etc/sluice.xml"
        config.write_text(config.read_text().replace("</sluice>", more + "</sluice>"))

    def ask(self, *words: str, stdin: bytes = b"") -> bytes:
        return subprocess.check_output([SLUICE, *words, "--home", self.home], input=stdin)

    def insert(self, count: int) -> Cost:
        self.ask("flow", "pause", "Sales")
        for _ in range(count // FAN_OUT ** 2):
            self.ask("queue", "put", "Seed", stdin=MESSAGE)
        cost_of(UNTIL_IDLE, self.home)
        self.ask("flow", "resume", "Sales")
        cost = cost_of(UNTIL_IDLE, self.home)
        queues = json.loads(self.ask("queue", "list", "--json"))
        require(not any(queue["depth"] for queue in queues), "messages are left")
        return cost

    def select_million(self) -> Cost:
        self.ask("queue", "put", "ReqInQ", "-HMessagePurpose=DBRecordSelect", "-HTransportType=DB",
                 stdin=MILLION.encode())
        cost = cost_of(UNTIL_IDLE, self.home)
        result = self.ask("queue", "get", "ResOutQ")
        require(result.count(b"<row>") == 1_000_000 and b">250000.00<" in result[-200:], "the result is not whole")
        return cost


def check_and_empty(cursor: Any, count: int) -> None:
    cursor.execute("SELECT count(*), count(*) FILTER (WHERE (till, sku, amount) = (7, '00123', 12.50)) FROM sale")
    require(cursor.fetchone() == (count, count), "the table has other rows than were sent")
    cursor.execute("TRUNCATE sale")


def seconds_for_each_commit(cursor: Any, count: int = 2000) -> float:
    """It has no queue to read or XML to parse, and its statement is prepared."""
    os.sync()
    began = time.monotonic()
    for _ in range(count):
        cursor.execute("EXECUTE sell(7, '00123', 12.50)")
    seconds = time.monotonic() - began
    check_and_empty(cursor, count)
    return seconds / count


@benchmark
def database(scratch: Path, rounds: int) -> Iterator[Figure]:
    count = 20_000
    with postgres(durable=True) as server, contextlib.closing(server.connect(name := server.new_database())) as client:
        cursor = client.cursor()
        cursor.execute("CREATE TABLE sale (till INTEGER, sku TEXT, amount NUMERIC);"
                       "PREPARE sell AS INSERT INTO sale (till, sku, amount) VALUES ($1, $2, $3)")
        uri = f"jdbc:postgresql://127.0.0.1:{server.port}/{name}"
        ours, loop = [], []
        for _ in range(rounds):
            ours.append(DatabaseSite(scratch, uri).insert(count).seconds / count)
            check_and_empty(cursor, count)
            loop.append(seconds_for_each_commit(cursor))
        yield Figure("20,000 PostgreSQL inserts: rate over a commit each", median_ratio(loop, ours), at_least=3,
                     detail=f"{1 / statistics.median(ours):.0f} and {1 / statistics.median(loop):.0f} rows/s")
        cost = DatabaseSite(scratch, uri).select_million()
        yield Figure("a result of 1,000,000 rows: MiB", cost.peak, at_most=48, detail=f"{cost.seconds:.1f} s")
