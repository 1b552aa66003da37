"""Head office with thousands of simulated sites. They write real letters, and publish them to a real Mosquitto."""
import json
import os
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import SLUICE, Figure, Process, benchmark, mebibytes, median_ratio, require, running, wait_for
from servers.brokers import Mosquitto
from simulated_site import SimulatedSite, base_128, read_base_128, time_in_hello

INTERVAL = 60_000
# Both sizes take the same number of reports at the same pace, so only the number of sites differs.
REPORTS, PER_SECOND = 10_000, 1000


def text(value: str) -> bytes:
    return len(value.encode()).to_bytes(2, "big") + value.encode()


class Client:
    """As much of MQTT 5 as it takes to stand for all the sites on one connection."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=600)
        self.input = self.socket.makefile("rb")
        self.send(0x10, text("MQTT") + b"\x05\x02\0\0\0" + text(""))
        self.send(0x82, b"\0\x01\0" + text("fleet/site/+") + b"\0")
        require([self.receive()[0] for _ in range(2)] == [0x20, 0x90], "the broker has refused the sites")

    @staticmethod
    def packet(kind: int, body: bytes) -> bytes:
        return bytes([kind]) + base_128(len(body)) + body

    def send(self, kind: int, body: bytes) -> None:
        self.socket.sendall(self.packet(kind, body))

    def receive(self) -> tuple[int, bytes]:
        head = self.input.read(2)
        while head[-1] >= 0x80:
            head += self.input.read(1)
        return head[0], self.input.read(read_base_128(head, 1)[0])

    def report(self, site: SimulatedSite, as_of: int, number: int) -> bytes:
        """A packet with QoS 1, as a site's bridge would send it. One site in a hundred is unhealthy."""
        body = site.report(as_of, INTERVAL if as_of else 0, "Tills: the link is down" * site.name.endswith("00"))
        headers = site.letter("report", b"", body) | {"JMSMessageID": os.urandom(16).hex()}
        properties = b"".join(b"\x26" + text(name) + text(value) for name, value in headers.items())
        return self.packet(0x32, text(f"fleet/report/{site.name}") + (number % 65535 + 1).to_bytes(2, "big") +
                           base_128(len(properties)) + properties + body)

    def publish(self, packets: list[bytes]) -> list[bytes]:
        """Waits until the broker has confirmed them all. Gives what head office has sent meanwhile."""
        self.socket.sendall(b"".join(packets))
        letters, confirmed = [], 0
        while confirmed < len(packets):
            kind, body = self.receive()
            confirmed += kind == 0x40
            letters += [body] * (kind == 0x30)
        return letters


class HeadOffice:
    def __init__(self, broker: Mosquitto, count: int) -> None:
        self.home, self.count = broker.folder / "home", count
        self.run("init", str(self.home))
        self.run("sites", "init", broker.url(), "--silent-after", "1h")
        names = [f"shop-{number:05}" for number in range(count)]
        tickets = "".join(self.run("sites", "enrol", *names[first:first + 1000], "--group", f"region-{first}",
                                   "--var", "till=10.0.0.7") for first in range(0, count, 1000))
        self.sites = [SimulatedSite(ticket) for ticket in tickets.split()]
        self.sent, self.offset = 0, 0.0

    def run(self, *words: str) -> str:
        return subprocess.check_output([SLUICE, *words, "--home", self.home], text=True)

    def ask(self, *words: str) -> Any:
        return json.loads(self.run(*words, "--json"))

    def is_linked(self) -> bool:
        done = subprocess.run([SLUICE, "status", "--json", "--home", self.home], capture_output=True)
        links = [source["facts"].get("link") for source in json.loads(done.stdout).get("sources", [])]
        return links.count("up") == 3

    def taken(self) -> int:
        return sum(int(one["value"]) for one in self.ask("stats")["metrics"] if one["name"] == "reports_total")

    def publish(self, client: Client, packets: list[bytes], per_second: float) -> list[bytes]:
        letters, began = [], time.monotonic()
        for first in range(0, len(packets), 20):
            time.sleep(max(began + first / per_second - time.monotonic(), 0))
            letters += client.publish(packets[first:first + 20])
        self.sent += len(packets)
        wait_for(lambda: self.taken() == self.sent, pause=0.2)
        return letters

    def join(self, client: Client) -> None:
        """Each site knocks, and is greeted."""
        hellos = self.publish(client, [client.report(site, 0, n) for n, site in enumerate(self.sites)], 5000)
        while len(hellos) < self.count:
            hellos.append(client.receive()[1])
        note = re.search(rb"FleetNote..([A-Za-z0-9+/=]+?)(?:&\0|$)", hellos[-1], re.DOTALL)
        require(note, "head office has sent no hello")
        self.offset = time_in_hello(note[1].decode() if note else "") - time.monotonic() * 1000

    def cost_of_a_report(self, client: Client, host: Process) -> float:
        """Microseconds of the whole host's CPU time: the bridge, the store and the surveys included."""
        now = int(time.monotonic() * 1000 + self.offset)
        packets = [client.report(self.sites[n % self.count], now, n) for n in range(REPORTS)]
        before = cpu_seconds(host)
        require(not self.publish(client, packets, PER_SECOND), "head office has taken reports for late ones")
        return (cpu_seconds(host) - before) / REPORTS * 1e6

    def time_of_a_send(self, client: Client) -> float:
        """Until the broker has handed each site its own signed copy of a file of 10 KiB."""
        (self.home / "prices.csv").write_bytes(bytes(10 << 10))
        began = time.monotonic()
        self.run("sites", "send", str(self.home / "prices.csv"), "--to", "all")
        topics: set[bytes] = set()
        while len(topics) < self.count:
            _, letter = client.receive()
            if letter.endswith(bytes(10 << 10)):
                topics.add(letter[2:2 + letter[1]])
        return time.monotonic() - began

    def start_a_roll_out(self) -> None:
        """No site answers, so it stays in its first wave, and each survey looks at all its sites."""
        (self.home / "part.xml").write_text('<sluice><queue purpose="New"/></sluice>')
        (self.home / "site.xml").write_text(
            '<site><feature id="pricing" version="2"><configuration url="part.xml"/></feature></site>')
        self.run("rollout", "start", str(self.home), "--to", "all")

    def time_of_listing(self) -> float:
        began = time.monotonic()
        lines = self.run("sites").splitlines()
        took = time.monotonic() - began
        require(len(lines) == self.count + 2 and lines[-1] ==
                f"{self.count} sites: {self.count // 100} unhealthy, {self.count * 99 // 100} healthy", lines[-1])
        return took


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@benchmark
def fleet(scratch: Path, rounds: int) -> Iterator[Figure]:
    brokers = [Mosquitto(scratch / name) for name in ("few", "many")]
    with brokers[0].serving(), brokers[1].serving():
        few, many = HeadOffice(brokers[0], 1000), HeadOffice(brokers[1], 10_000)
        with running([SLUICE, "run"], few.home) as small, running([SLUICE, "run"], many.home) as large:
            clients = [Client(broker.port) for broker in brokers]
            for office, client in zip((few, many), clients):
                wait_for(office.is_linked, pause=0.05)
                office.join(client)
            costs = [(few.cost_of_a_report(clients[0], small), many.cost_of_a_report(clients[1], large))
                     for _ in range(rounds)]
            of_few, of_many = zip(*costs)
            yield Figure("CPU for a report with 10,000 sites, over 1,000", median_ratio(of_many, of_few), at_most=1.25,
                         detail=f"{statistics.median(of_many):.0f} and {statistics.median(of_few):.0f} microseconds")
            yield Figure("seconds for `sluice sites` with 10,000",
                         statistics.median(many.time_of_listing() for _ in range(rounds)), at_most=1,
                         detail=f"{statistics.median(few.time_of_listing() for _ in range(rounds)):.2f} with 1,000")
            yield Figure("seconds to send a file to 10,000 sites", many.time_of_a_send(clients[1]),
                         detail=f"{few.time_of_a_send(clients[0]):.2f} to 1,000")
            many.start_a_roll_out()
            before, began = cpu_seconds(large), time.monotonic()
            time.sleep(20)
            yield Figure("% of a core to watch them, a send and a roll-out",
                         100 * (cpu_seconds(large) - before) / (time.monotonic() - began))
            yield Figure("peak MiB of head office with 10,000 sites", mebibytes(large, "VmHWM"), at_most=200,
                         detail=f"{mebibytes(small, 'VmHWM'):.0f} with 1,000")
