#!/usr/bin/python3
"""Runs a head office and its shops around one Mosquitto, on this machine, in a folder that is removed at the end."""
import argparse
import contextlib
import getpass
import itertools
import json
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

EXAMPLE = Path(__file__).resolve().parent
# Its share for the scales is not mounted, so its prices wait.
TROUBLED = "harbour"
WEB = '<sluice><adapter type="SLUICE_WEB_SERVER" name="Web"><configuration><param name="Port" value="{}"/>' \
      "</configuration></adapter></sluice>"


def find(program: str, *folders: Path) -> str | None:
    return shutil.which(program, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))


def listens(port: int) -> bool:
    with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def drop(file: Path, text: str) -> None:
    partial = file.with_name(".partial")
    partial.write_text(text)
    partial.rename(file)


def articles() -> str:
    return "".join(f"{random.randint(4000, 4999)};{random.randint(19, 999) / 100:.2f}\n" for _ in range(5))


class Chain:
    def __init__(self, sluice: str, folder: Path, stack: contextlib.ExitStack) -> None:
        self.sluice, self.folder, self.stack = sluice, folder, stack
        self.office = folder / "head-office"
        self.shops: list[Path] = []
        self.processes: dict[Path, subprocess.Popen[bytes]] = {}

    def run(self, home: Path, *words: str | Path, text: str = "", check: bool = True) -> str:
        done = subprocess.run([self.sluice, *words, "--home", home], input=text, text=True, capture_output=True)
        if check and done.returncode != 0:
            raise SystemExit(done.stdout + done.stderr)
        return done.stdout

    def show(self, *words: str | Path) -> None:
        """Gives a command at head office, as an operator would."""
        print("\n$ sluice", *(os.path.relpath(word, EXAMPLE) if isinstance(word, Path) else word for word in words))
        print(self.run(self.office, *words, check=False), end="", flush=True)

    def ask(self, *words: str) -> Any:
        return json.loads(self.run(self.office, *words, "--json", check=False) or "{}")

    def start(self, folder: Path, *command: str | Path) -> None:
        with (folder / "log").open("w") as log:
            process = self.stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        self.stack.callback(process.terminate)
        self.processes[folder] = process

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + 180
        while not condition():
            for folder, process in self.processes.items():
                if process.poll() is not None:
                    raise SystemExit(f"{folder.name} has ended:\n{(folder / 'log').read_text()}")
            if time.monotonic() > deadline:
                raise SystemExit(f"this never happened: {what}\n{self.run(self.office, 'sites', check=False)}")
            time.sleep(0.2)

    def open_broker(self, mosquitto: str) -> str:
        folder, port = self.folder / "broker", free_port()
        folder.mkdir()
        (folder / "mosquitto.conf").write_text(
            f"listener {port} 127.0.0.1\nallow_anonymous true\nuser {getpass.getuser()}\nmax_queued_messages 0\n")
        self.start(folder, mosquitto, "-c", "mosquitto.conf")
        self.wait_for(lambda: listens(port), "the broker listens")
        return f"mqtt://127.0.0.1:{port}"

    def open_office(self, broker: str, port: int, password: str) -> None:
        self.run(self.office, "init", self.office)
        self.run(self.office, "sites", "init", broker, "--name", "head-office", "--report-interval", "2s",
                 "--silent-after", "15s")
        (self.office / "datatrans/prices").mkdir()
        shutil.copytree(EXAMPLE / "head-office/flows", self.office / "flows", dirs_exist_ok=True)
        self.run(self.office, "config", "merge", EXAMPLE / "head-office/settings.xml")
        self.run(self.office, "config", "merge", "-", text=WEB.format(port))
        self.run(self.office, "user", "add", "admin", "--role", "admin", text=password)
        self.start(self.office, self.sluice, "run")
        self.wait_for(lambda: listens(port), "the console listens")

    def open_shops(self, count: int) -> None:
        rows = (EXAMPLE / "shops.csv").read_text().splitlines(keepends=True)[:count + 1]
        self.run(self.office, "sites", "import", "-", text="".join(rows))
        for row in rows[1:]:
            shop = self.folder / row.split(",")[0]
            self.run(shop, "init", shop)
            self.run(shop, "join", "-", text=self.run(self.office, "sites", "enrol", shop.name))
            for folder in ("datatrans/sales", "scales"):
                (shop / folder).mkdir()
            self.start(shop, self.sluice, "run")
            self.shops.append(shop)
        self.wait_for(lambda: self.ask("sites")["states"]["healthy"] == len(self.shops), "all shops report")

    def roll_out(self, version: str, soak: str, until: str) -> None:
        self.show("rollout", "start", EXAMPLE / f"features/tills+{version}", "--to", "shops", "--soak", soak)
        self.wait_for(lambda: self.ask("rollout", "show", "tills")["state"] == until, f"tills {version} is {until}")

    def trade(self) -> None:
        """The first prices go out, and the first sales come back."""
        drop(self.office / "datatrans/prices/prices.csv", "milk;1.19\n")
        for shop in self.shops:
            drop(shop / "datatrans/sales/monday.log", f"{shop.name} sold milk\n")
        expected = [self.office / f"datatrans/shops/{shop.name}/monday.log" for shop in self.shops]
        expected += [shop / "scales/prices.csv" for shop in self.shops if shop.name != TROUBLED]
        self.wait_for(lambda: all(file.exists() for file in expected), "prices and sales arrive")
        self.wait_for(lambda: self.ask("sites", "sent", "prices.csv")["waiting"] == 0, "the receipts come")
        self.show("sites", "sent", "prices.csv")
        self.show("sites", "history", "monday.log", "--in", self.shops[0].name, "--limit", "100")
        if any(shop.name == TROUBLED for shop in self.shops):
            # For its error store: the mode should be OVERWRITE.
            self.run(self.office, "sites", "send", "-", "--to", TROUBLED, "-HDestinationName=offers.csv",
                     "-HDestinationCreationMode=OVERWRIGHT", text=articles())
            self.wait_for(lambda: (seen := self.ask("sites", "show", TROUBLED))["parked"] and
                          seen["state"] == "unhealthy", "the trouble shows")
        self.show("sites")

    def keep_trading(self) -> None:
        for second in itertools.count(1):
            shop = random.choice(self.shops)
            drop(shop / f"datatrans/sales/sales-{second % 100:02}.log", articles())
            if second % 60 == 0:
                drop(self.office / "datatrans/prices/prices.csv", articles())
            time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, default=12, choices=range(1, 13), metavar="N", help="1 to 12")
    parser.add_argument("--port", type=int, default=8777, help="that of head office's console")
    parser.add_argument("--once", action="store_true", help="stop after the first roll-out, prices and sales")
    # The example lies in a checkout's examples/retail, or in an installed tree's share/doc/sluice/examples/retail.
    parser.add_argument("--sluice", default=find("sluice", EXAMPLE / "../../build/bin", EXAMPLE / "../../../../../bin"))
    parser.add_argument("--mosquitto", default=find("mosquitto", Path("/usr/sbin")))
    options = parser.parse_args()
    for program in ("sluice", "mosquitto"):
        if not getattr(options, program):
            parser.error(f"{program} was not found; install it, or give --{program} PATH")
    if listens(options.port):
        parser.error(f"port {options.port} is in use; give another with --port")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sluice-retail-")))
        chain, password = Chain(os.path.abspath(options.sluice), folder, stack), secrets.token_urlsafe(12)
        chain.open_office(chain.open_broker(os.path.abspath(options.mosquitto)), options.port, password)
        chain.open_shops(options.shops)
        chain.roll_out("1.0", "0", until="done")
        chain.trade()
        if options.once:
            return
        chain.roll_out("1.1", "30s", until="running")
        print(f"\nThe console is at http://127.0.0.1:{options.port}/#/sites\nName:     admin\nPassword: {password}\n"
              f"For commands:  export SLUICE_HOME={chain.office}\n"
              f"The shops' homes are beside that. Ctrl-C ends it all, and removes them.", flush=True)
        chain.keep_trading()


if __name__ == "__main__":
    main()
