"""Publishes 230 readings to Mosquitto, each of them twice, and shows the three files that they become."""
import subprocess
import tempfile
from pathlib import Path

from kitchen import expect, scratch_copy, wait_for
from servers.brokers import Mosquitto

READINGS = [f'{{"sensor":"boiler","time":{second},"value":71.50}}' for second in range(230)]


def publish(broker: Mosquitto, lines: list[str]) -> None:
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-t", "sensors/boiler/reading"]
    subprocess.run([*command, "-l"], input="\n".join(lines) + "\n", text=True, check=True)


with tempfile.TemporaryDirectory() as folder:
    broker = Mosquitto(Path(folder), "log_type all")
    with broker.serving(), scratch_copy(__file__) as home:
        home.edit("etc/sluice.xml", "mqtt://127.0.0.1:1883", broker.url())
        # On a busy machine, the minute must not end a group before the demo has published all of it.
        home.edit("flows/Readings.flow", 'Every="1min"', 'Every="1h"')

        def files() -> list[Path]:
            return sorted(home.path.glob("datatrans/out/readings-*"))

        with home.running():
            wait_for("the subscription", lambda: "sensors/+/reading" in broker.log())
            publish(broker, [line for reading in READINGS for line in (reading, reading)])
            wait_for("two full files", lambda: len(files()) == 2)
            wait_for("the last thirty", lambda: '"inputs":30' in home.do("batch", "list", "--json").replace(" ", ""))
            home.show("batch", "list")
            # The rest would follow when its time is over.
            home.show("batch", "flush")
            wait_for("the last file", lambda: len(files()) == 3)
        contents = [file.read_text().splitlines() for file in files()]
        for file, lines in zip(files(), contents):
            print(f"{file.name}: {len(lines)} readings, from {lines[0]}")
        expect(contents, [READINGS[:100], READINGS[100:200], READINGS[200:]])
