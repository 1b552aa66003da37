"""The same work at ten times the size."""
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Cost, Figure, benchmark, median_ratio
from messages import MessageSite
from relay_site import UNTIL_IDLE, RelaySite


def tenfold(what: str, size: int, rounds: int, cost_for: Callable[[int], Cost]) -> Iterator[Figure]:
    small, large = zip(*((cost_for(size // 10), cost_for(size)) for _ in range(rounds)))
    ratio = median_ratio([cost.seconds / 10 for cost in large], [cost.seconds for cost in small])
    peaks = " and ".join(f"{max(cost.peak for cost in costs):.0f}" for costs in (small, large))
    yield Figure(f"{size:,} {what}: cost of each over {size // 10:,}", ratio, at_most=1.3, detail=f"{peaks} MiB")


@benchmark
def folder(scratch: Path, rounds: int) -> Iterator[Figure]:
    return tenfold("files", 50_000, rounds, lambda count: RelaySite(scratch).fill(count).move(UNTIL_IDLE))


@benchmark
def backlog(scratch: Path, rounds: int) -> Iterator[Figure]:
    return tenfold("messages", 1_000_000, rounds, lambda count: MessageSite(scratch, count).forward())


@benchmark
def flows(scratch: Path, rounds: int) -> Iterator[Figure]:
    """The same files pass, so this is the whole cost of the other flows: loading them, and routing past them."""

    def cost_among(count: int) -> Cost:
        site = RelaySite(scratch).fill(5000)
        text = (site.home / "flows/Deliver.flow").read_text()
        for number in range(count - 2):
            other = text.replace("Deliver", f"Other{number}").replace("relay/message", f"other/{number}")
            (site.home / f"flows/Other{number}.flow").write_text(other)
        return site.move(UNTIL_IDLE)

    few, many = zip(*((cost_among(100), cost_among(1000)) for _ in range(rounds)))
    ratio = median_ratio([cost.seconds for cost in many], [cost.seconds for cost in few])
    yield Figure("1,000 flows: cost of each file over 100", ratio, at_most=1.3,
                 detail=f"{few[0].peak:.0f} and {many[0].peak:.0f} MiB")
