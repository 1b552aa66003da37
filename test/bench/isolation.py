"""What it costs to run a step in a process of its own."""
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import SLUICE, Command, Figure, benchmark, median_ratio
from relay_site import UNTIL_IDLE, RelaySite

FILES = 5000


def quietly(command: Command, folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def seconds_with(scratch: Path, plugin: Command) -> float:
    """For the relay with the step of a new plugin before its write. That includes the start of the plugin's process."""
    site = RelaySite(scratch)
    quietly([SLUICE, "plugin", "install", *plugin], site.home)
    flow, write = site.home / "flows/Deliver.flow", '<XPDintegActivity Name="Write"'
    flow.write_text(flow.read_text().replace(write, '<ACME_APPEND_LINE Text="checked"/>' + write))
    return site.fill(FILES, added=b"checked\n").move(UNTIL_IDLE).seconds


@benchmark
def isolation(scratch: Path, rounds: int) -> Iterator[Figure]:
    for language in ("cpp", "python"):
        quietly([SLUICE, "plugin", "new", "acme", language, "--language", language], scratch)
    quietly(["cmake", "-B", "build"], scratch / "cpp")
    quietly(["cmake", "--build", "build"], scratch / "cpp")
    library = scratch / "cpp/build/acme.so"
    plugins: list[Command] = [[library], ["--isolated", library], [scratch / "python"]]
    here, *others = zip(*([seconds_with(scratch, plugin) for plugin in plugins] for _ in range(rounds)))
    for what, seconds, target in zip(("an isolated C++ step", "a Python step"), others, (0.7, 0.5)):
        yield Figure(f"relay with {what}: rate over in-process", median_ratio(here, seconds), at_least=target,
                     detail=f"{FILES / statistics.median(seconds):.0f} files/s")
