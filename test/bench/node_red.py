"""The main job against Node-RED, which reads, writes and deletes each file, and syncs nothing."""
import json
import operator
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measure import SLUICE, Command, Figure, benchmark, median_ratio, running, wait_for
from relay_site import RelaySite

PEERS = SLUICE.parents[1] / "peers"
NODE_RED = PEERS / "node_modules/node-red/red.js"
SETTINGS = """module.exports = {uiHost: "127.0.0.1", httpAdminRoot: false, httpNodeRoot: false,
  telemetry: {enabled: false, updateNotification: false}, functionGlobalContext: {fs: require("fs")}}"""
CHAIN: list[dict[str, object]] = [
    {"type": "inject", "once": True, "onceDelay": 0.001},
    {"type": "function", "func": """for (const name of global.get("fs").readdirSync("datatrans/in"))
        node.send({source: "datatrans/in/" + name, target: "datatrans/out/" + name});"""},
    {"type": "file in", "filename": "source", "filenameType": "msg", "format": ""},
    {"type": "file", "filename": "target", "filenameType": "msg", "overwriteFile": "true", "encoding": "none"},
    {"type": "file", "filename": "source", "filenameType": "msg", "overwriteFile": "delete"},
]


def install() -> bool:
    """False if there is no npm to install it with."""
    if not shutil.which("npm"):
        print("Node-RED is left out: it needs npm", file=sys.stderr)
        return False
    if not NODE_RED.exists():
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", PEERS, "node-red@4"], check=True)
    return True


def prepare(home: Path, chain: list[dict[str, object]]) -> Command:
    nodes = [node | dict(id=f"n{place}", z="tab", wires=[[f"n{place + 1}"]]) for place, node in enumerate(chain)]
    nodes[-1]["wires"] = []
    (home / "flows.json").write_text(json.dumps([{"id": "tab", "type": "tab"}, *nodes]))
    (home / "settings.js").write_text(SETTINGS)
    return ["node", NODE_RED, "--userDir", home, "--settings", home / "settings.js", "flows.json"]


def seconds_to_move(count: int, peer: bool, scratch: Path) -> float:
    """From the start of the process until all files are delivered and their sources are gone."""
    site = RelaySite(scratch).fill(count)
    command = prepare(site.home, CHAIN) if peer else [SLUICE, "run"]
    os.sync()
    began = time.monotonic()
    with running(command, site.home):
        for name in site.sent:
            wait_for((site.outbox / name).exists, pause=0.001 if count == 1 else 0.02)
        wait_for(lambda: count == 1 or not os.listdir(site.inbox), pause=0.02)
        seconds = time.monotonic() - began
        wait_for(lambda: not os.listdir(site.inbox))
    site.verify()
    return seconds


@benchmark
def node_red(scratch: Path, rounds: int) -> Iterator[Figure]:
    if not install():
        return
    runs = [(count, peer) for count in (1, 5000) for peer in (False, True)]
    starts, peer_starts, ours, theirs = zip(*([seconds_to_move(*run, scratch) for run in runs] for _ in range(rounds)))
    yield Figure("start to first file: time over Node-RED", median_ratio(starts, peer_starts), at_most=0.2,
                 detail=f"{statistics.median(starts) * 1000:.0f} ms")
    ratio = median_ratio(list(map(operator.sub, theirs, peer_starts)), list(map(operator.sub, ours, starts)))
    yield Figure("5,000 files of 4 KiB: rate over a started Node-RED", ratio, at_least=1.5)
