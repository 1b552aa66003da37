"""A ForEach with a Map over the records of a CSV file, collected into another."""
import itertools
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Figure, benchmark, cost_of, median_ratio, require
from relay_site import UNTIL_IDLE

CONFIG = """<sluice location-id="bench">
  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Stock">
    <polling><topic>stock</topic></polling>
    <configuration><param name="SourcePath" value="datatrans/in"/><param name="Ready" value="RENAMED"/></configuration>
  </adapter>
</sluice>"""
FLOW = """<Process Name="Value" Trigger="stock">
  <Read Format="csv"/>
  <ForEach Collect="csv" LineEnd="LF">
    <Map>return { sku = body.SKU, value = body.Price * body.Stock }</Map>
  </ForEach>
  <WriteFile DestinationPath="datatrans/out" DestinationName="values.csv"/>
  <Confirm/>
</Process>"""


def result_of(number: int) -> str:
    cents = (number % 100 * 100 + 99) * (number % 7 + 1)
    return f"{number:08},{cents // 100}.{cents % 100:02}\n"


def cost_of_mapping(scratch: Path, count: int) -> Cost:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        home = Path(folder)
        for name in ("etc", "flows", "datatrans/in", "datatrans/out"):
            (home / name).mkdir(parents=True)
        (home / "etc/sluice.xml").write_text(CONFIG)
        (home / "flows/Value.flow").write_text(FLOW)
        with (home / "datatrans/in/stock.csv").open("w", encoding="utf-8", newline="") as file:
            file.write("SKU;Name;Price;Stock\r\n")
            file.writelines(f'{n:08};"Müsli; no. {n}";{n % 100}.99;{n % 7 + 1}\r\n' for n in range(count))
        cost = cost_of(UNTIL_IDLE, home)
        with (home / "datatrans/out/values.csv").open(newline="") as file:
            expected = itertools.chain(["sku,value\n"], map(result_of, range(count)))
            require(all(one == other for one, other in itertools.zip_longest(file, expected)), "other records arrived")
        return cost


@benchmark
def foreach(scratch: Path, rounds: int) -> Iterator[Figure]:
    count = 1_000_000
    pairs = [(cost_of_mapping(scratch, count // 10), cost_of_mapping(scratch, count)) for _ in range(rounds)]
    small, large = zip(*pairs)
    ratio = median_ratio([cost.seconds / 10 for cost in large], [cost.seconds for cost in small])
    yield Figure("1,000,000 records mapped: cost of each over 100,000", ratio, at_most=1.3,
                 detail=f"{count / statistics.median(cost.seconds for cost in large):.0f} records/s")
    yield Figure("1,000,000 records mapped: MiB of memory", max(cost.peak for cost in large), at_most=64,
                 detail=f"{max(cost.peak for cost in small):.0f} MiB for 100,000")
