"""Makes plugins to order from test/plugins/probe.cpp, which lists the traits."""
import itertools
import os
import threading
from pathlib import Path

from harness import BUILD, wait_for

PLUGINS = BUILD / "test/plugins"
LABEL = b"LABEL OF THE PROBE".ljust(256, b"\0")
SERIAL = itertools.count()


def probe(folder, description, build="probe"):
    """A library such as "acme 1.0 needs=texts/1": a name, a version and traits. Its activity is acme_STAMP."""
    original = (PLUGINS / f"{build}.so").read_bytes()
    assert original.count(LABEL) == 1 and len(description) < len(LABEL)
    folder.mkdir(parents=True, exist_ok=True)
    library = folder / f"{description.split()[0]}-{next(SERIAL)}.so"
    library.write_bytes(original.replace(LABEL, description.encode().ljust(len(LABEL), b"\0")))
    return library


def install(home, description, verb="install", build="probe"):
    return home.do("plugin", verb, probe(home.path / "libraries", description, build))


def update(home, description):
    return install(home, description, "update")


def stamp_with(relay, name, **values):
    """Has the relay pass each file through a probe."""
    given = "".join(f' {key}="{value}"' for key, value in values.items())
    write = '<XPDintegActivity Name="Write"'
    stamp = f'<XPDintegActivity Name="{name}" ActivityName="{name}_STAMP"{given}/>'
    relay.edit("flows/Deliver.flow", write, stamp + write)


def plugin(home, name):
    """Its entry in `plugin list`, or None."""
    return next((entry for entry in home.ask("plugin", "list") if entry["name"] == name), None)


def standing(home, name):
    entry = plugin(home, name)
    return entry and (entry["version"], entry["state"])


def relayed(relay, name, content="x"):
    """What a running relay makes of one file."""
    relay.drop(name, content)
    wait_for((relay.outbox / name).exists)
    return (relay.outbox / name).read_text()


def mapped(host, home):
    """The names of the private copies that a host has mapped."""
    with open(f"/proc/{host.pid}/maps") as maps:
        return {line.split("/var/plugins/")[1].split()[0] for line in maps if f"{home.path}/var/plugins/" in line}


def footprint(relay, host):
    """Descriptors, threads and resident KiB, at rest."""
    relayed(relay, "last")
    (relay.outbox / "last").unlink()
    wait_for(lambda: relay.status()["open_intents"] == 0)
    process = Path(f"/proc/{host.pid}")
    resident = next(int(line.split()[1]) for line in (process / "status").open() if line.startswith("VmRSS"))
    return len(os.listdir(process / "fd")), len(os.listdir(process / "task")), resident


class Load:
    """Drops files in a relay for the length of a block, and takes what it delivers. Each file holds its name."""

    def __init__(self, relay, pause=0.005):
        self.relay, self.pause = relay, pause
        self.sent, self.received = [], []
        self.over = threading.Event()
        self.thread = threading.Thread(target=self.feed)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, failure, *_):
        self.over.set()
        self.thread.join()
        if not failure:
            wait_for(self.collect)
            assert sorted(name for name, _ in self.received) == sorted(self.sent)

    def feed(self):
        while not self.over.wait(self.pause):
            self.sent.append(f"f{len(self.sent)}")
            self.relay.drop(self.sent[-1], self.sent[-1])
            self.collect()

    def collect(self):
        for name, content in self.relay.delivered().items():
            self.received.append((name, content.decode()))
            (self.relay.outbox / name).unlink()
        return len(self.received) >= len(self.sent)

    def stamps(self):
        """What was added to the files."""
        return {content.removeprefix(name) for name, content in self.received}
