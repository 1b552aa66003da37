"""What a small Map costs: against the same flow without it, and against Node-RED with a function node."""
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import node_red
from measure import SLUICE, Figure, benchmark, cost_of, median_ratio, require, running, wait_for
from relay_site import UNTIL_IDLE

MAP = "<Map>return { order = body.id, sku = body.sku, total = body.price * body.qty }</Map>"
FUNCTION = """const body = JSON.parse(msg.payload);
    msg.payload = JSON.stringify({order: body.id, sku: body.sku, total: body.price * body.qty});
    return msg;"""


def order(number: int) -> dict[str, object]:
    """JavaScript too gets this price right."""
    return {"id": number, "sku": "A-1", "price": 1.25, "qty": 3, "customer": {"name": "Müller", "city": "Köln"}}


def mapped(number: int) -> dict[str, object]:
    return {"order": number, "sku": "A-1", "total": 3.75}


def make_home(scratch: Path, config: str, flows: dict[str, str]) -> Path:
    """Each flow is triggered by the topic of its name."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    for folder in ("etc", "flows", "datatrans/in", "datatrans/out"):
        (home / folder).mkdir(parents=True)
    (home / "etc/sluice.xml").write_text(f'<sluice location-id="bench">{config}</sluice>')
    for name, steps in flows.items():
        (home / f"flows/{name}.flow").write_text(f'<Process Name="{name}" Trigger="{name}">{steps}</Process>')
    return home


def seconds_for_messages(count: int, step: str, scratch: Path) -> float:
    config = '<queue purpose="Out"/>' + "".join(f"""<queue purpose="{name}"/>
        <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="{name}"><listener><topic>{name}</topic></listener>
        <configuration><param name="JndiDestinationKey" value="{name}"/></configuration></adapter>"""
                                                for name in ("Seed", "In"))
    home = make_home(scratch, config, {"Seed": '<Read Format="jsonl"/><ForEach><Put Queue="In"/></ForEach>',
                                       "In": f'<Read Format="json"/>{step}<Put Queue="Out"/>'})

    def ask(*words: str, stdin: str = "") -> bytes:
        return subprocess.check_output([SLUICE, *words, "--home", home], input=stdin.encode())

    ask("flow", "pause", "In")
    ask("queue", "put", "Seed", stdin="\n".join(json.dumps(order(number)) for number in range(count)))
    cost_of(UNTIL_IDLE, home)
    ask("flow", "resume", "In")
    seconds = cost_of(UNTIL_IDLE, home).seconds
    depths = sorted(queue["depth"] for queue in json.loads(ask("queue", "list", "--json")))
    require(depths == [0, 0, count], f"the queues hold {depths}")
    require(json.loads(ask("queue", "get", "Out")) == (mapped(0) if step else order(0)), "the first body is wrong")
    return seconds


def seconds_for_files(count: int, peer: bool, scratch: Path) -> float:
    """From the start of the process until all files are delivered and their sources are gone."""
    config = """<adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Inbox">
        <polling><interval>1000</interval><topic>In</topic></polling><configuration>
        <param name="SourcePath" value="datatrans/in"/><param name="Ready" value="RENAMED"/>
        </configuration></adapter>"""
    steps = f'<Read Format="json"/>{MAP}<WriteFile DestinationPath="datatrans/out"/><Confirm/>'
    home = make_home(scratch, config, {"In": steps})
    inbox, outbox = home / "datatrans/in", home / "datatrans/out"
    expected = {f"f{number:06}": mapped(number) for number in range(count)}
    for number, name in enumerate(expected):
        (inbox / name).write_text(json.dumps(order(number)))
    function: dict[str, object] = {"type": "function", "func": FUNCTION}
    chain = [*node_red.CHAIN[:3], function, *node_red.CHAIN[3:]]
    command = node_red.prepare(home, chain) if peer else [SLUICE, "run"]
    os.sync()
    began = time.monotonic()
    with running(command, home):
        for name in expected:
            wait_for((outbox / name).exists, pause=0.001 if count == 1 else 0.02)
        wait_for(lambda: not os.listdir(inbox), pause=0.001 if count == 1 else 0.02)
        seconds = time.monotonic() - began
    require({path.name: json.loads(path.read_text()) for path in outbox.iterdir()} == expected, "other files arrived")
    return seconds


@benchmark
def maps(scratch: Path, rounds: int, messages: int = 100_000, files: int = 5000) -> Iterator[Figure]:
    plain, ours = zip(*([seconds_for_messages(messages, step, scratch) for step in ("", MAP)] for _ in range(rounds)))
    yield Figure(f"{messages:,} JSON messages through a Map: rate over none", median_ratio(plain, ours), at_least=0.5,
                 detail=f"{messages / statistics.median(ours):.0f} messages/s")
    if not node_red.install():
        return

    def after_start(peer: bool) -> float:
        return seconds_for_files(files, peer, scratch) - seconds_for_files(1, peer, scratch)

    theirs, ours = zip(*((after_start(True), after_start(False)) for _ in range(rounds)))
    yield Figure(f"{files:,} JSON files mapped: rate over a started Node-RED", median_ratio(theirs, ours), at_least=3,
                 detail=f"{files / statistics.median(ours):.0f} files/s")
