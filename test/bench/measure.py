"""What all benchmarks share: their registry, their figures, and the timing of a process."""
import contextlib
import dataclasses
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SLUICE = Path(os.environ.get("SLUICE_BUILD", PROJECT / "build")) / "bin/sluice"

Command = Sequence[str | Path]
Process = subprocess.Popen[bytes]


@dataclasses.dataclass
class Figure:
    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        target = f">= {self.at_least}" if self.at_least else f"<= {self.at_most}" if self.at_most else ""
        verdict = ("met" if self.met() else "MISSED") if target else ""
        return f"{self.what:52} {self.value:7.2f}  {target:7} {verdict:6} {self.detail}".rstrip()


# Takes a scratch folder and the number of rounds.
Benchmark = Callable[[Path, int], Iterator[Figure]]
BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    BENCHMARKS[function.__name__] = function
    return function


def require(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong result: {what}")


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """Of runs that were made in pairs."""
    return statistics.median(one / other for one, other in zip(numerators, denominators, strict=True))


def wait_for(condition: Callable[[], object], pause: float = 0.0002) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        require(time.monotonic() < deadline, "the work was never done")
        time.sleep(pause)


def mebibytes(process: Process, field: str) -> float:
    """VmRSS or VmHWM; 0 once the process has ended."""
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


@contextlib.contextmanager
def running(command: Command, folder: Path) -> Iterator[Process]:
    with (folder / "log").open("ab") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclasses.dataclass
class Cost:
    seconds: float
    peak: float  # MiB of resident memory


def cost_of(command: Command, folder: Path) -> Cost:
    """From its start to its exit, with nothing left for the disk to write beforehand."""
    os.sync()
    began, peak = time.monotonic(), 0.0
    with running(command, folder) as process:
        while process.poll() is None:
            peak = max(peak, mebibytes(process, "VmHWM"))
            time.sleep(0.005)
    require(process.returncode == 0, (folder / "log").read_text()[-2000:])
    return Cost(time.monotonic() - began, peak)
