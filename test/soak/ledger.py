"""What went in and what came out, and what the hosts used meanwhile."""
import collections
import hashlib
import os
from pathlib import Path

MIB = 1 << 20
# Caches fill, and pools and lanes come and go, so a gauge may rise by this much and still be flat.
SLACK = {"memory": 6 * MIB, "descriptors": 6, "threads": 3, "disk": 2 * MIB}


class Ledger:
    """Each input must end once: parked if it is bad, and otherwise delivered whole."""

    def __init__(self):
        self.open, self.faults = {}, []
        self.counts = collections.defaultdict(collections.Counter)

    def sent(self, name, content, bad=False):
        self.open[name] = None if bad else hashlib.sha256(content).digest()
        self.count(name, "sent")

    def delivered(self, name, content):
        self.end(name, "delivered", hashlib.sha256(content).digest(), "is torn, or should have been parked")

    def parked(self, name, reason):
        self.end(name, "parked", None, f"was parked: {reason}")

    def end(self, name, how, digest, complaint):
        self.count(name, how)
        if name not in self.open:
            self.faults.append(f"{name} was {how}, but had ended before or was never sent")
        elif self.open.pop(name) != digest:
            self.faults.append(f"{name} {complaint}")

    def count(self, name, how):
        self.counts[name.rpartition("-")[0]][how] += 1


def gauges(pid, home):
    """The disk is without what has a fixed bound: the logs, the reserve, and the copies of plugins."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    bounded = ("log", "plugins", "reserve", "sluice.db-wal")
    kept = [path for path in (home / "var").rglob("*") if path.relative_to(home).parts[1] not in bounded]
    return {"memory": int(status["VmRSS"].split()[0]) * 1024, "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
            "threads": int(status["Threads"]), "disk": sum(map(size_if_there, kept))}


def size_if_there(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def trend(samples, gauge):
    """The most in the first third of the samples, and the least in the last."""
    third = len(samples) // 3
    return max(sample[gauge] for sample in samples[:third]), min(sample[gauge] for sample in samples[-third:])


def growing(samples):
    return [gauge for gauge, slack in SLACK.items() if trend(samples, gauge)[1] > trend(samples, gauge)[0] + slack]
