"""Sites take a roll-out in three waves, and then a bad version, while they trade and while everything is killed."""
import contextlib
import json
import os
import random
import threading
import time
from datetime import datetime

from fleet_estate import Estate, feature, put_files
from harness import adapter, queue, wait_for
from probes import plugin, probe

SOAK = 2
STAMP = '<XPDintegActivity Name="Stamp" ActivityName="acme_STAMP"/>'
SEND_PRICES = '<Process Name="Prices" Trigger="prices"><Read/><SendToSites To="all"/><Confirm/></Process>'


@contextlib.contextmanager
def repeating(action, pause):
    """Calls `action` on another thread, again and again, for the block."""
    ended, failures = threading.Event(), []

    def repeat():
        try:
            while not ended.wait(pause):
                action()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
    assert failures == []


class Trial(Estate):
    def __init__(self, folder, broker, count, pace):
        """`pace` is the seconds between two kills."""
        super().__init__(folder, broker.url(), interval=f"{max(count * 30, 300)}ms", silent_after="10min")
        self.broker, self.pace = broker, pace
        seed = int(os.environ.get("SLUICE_SEED", random.randrange(1 << 32)))
        print(f"SLUICE_SEED={seed}")
        self.dice = random.Random(seed)
        self.keeps_arrivals()
        self.office.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Prices", "prices", SourcePath="datatrans/in",
                                      Ready="RENAMED"))
        self.office.write("flows/Prices.flow", SEND_PRICES)
        self.sites = [self.enrol(f"shop-{number:02}") for number in range(count)]
        self.prices, self.sales = [], []
        self.kills = {"site": 0, "office": 0, "broker": 0}

    def start_all(self):
        for member in self.members:
            member.up()
        self.await_state("healthy", *(site.name for site in self.sites), seconds=180)

    def trade(self):
        site, name = self.dice.choice(self.sites), f"sales-{len(self.sales)}"
        site.write(f"datatrans/send/{name}", name)
        self.sales.append((site, name))
        if len(self.sales) % 20 == 1:
            self.send_prices()

    def send_prices(self):
        self.prices.append(f"prices-{len(self.prices)}")
        self.office.drop(self.prices[-1], self.prices[-1] + "\n")

    def kill(self):
        turn = sum(self.kills.values()) % 8
        victim = "broker" if turn == 1 else "office" if turn == 3 else "site"
        self.kills[victim] += 1
        if victim == "broker":
            # It saves nothing, so it forgets its messages and its sessions.
            self.broker.process.kill()
            self.broker.process.wait()
            self.broker.start()
        else:
            member = self.office if victim == "office" else self.dice.choice(self.sites)
            member.down()
            member.up()

    def state_of(self, number):
        """Nothing if head office was killed under the command."""
        time.sleep(0.3)
        done = self.office.attempt("rollout", "list", "--json")
        return done.returncode == 0 and {one["rollout"]: one["state"] for one in json.loads(done.stdout)}[number]

    def see_through(self, number, state):
        """Kills go on for as long as the roll-out does. They come more and more seldom, so that it can end on a machine
        on which a host needs longer to recover than the pace gives it."""
        before, due = sum(self.kills.values()), [time.monotonic()]

        def kill_if_due():
            if time.monotonic() >= due[0]:
                self.kill()
                due[0] = time.monotonic() + self.pace * (1 + (sum(self.kills.values()) - before) / 20)

        with repeating(self.trade, self.pace / 8), repeating(kill_if_due, 0.05):
            self.until(lambda: self.state_of(number) == state and sum(self.kills.values()) - before >= 4,
                       "rollout", "show", number, seconds=240 + 10 * len(self.sites))
        wait_for(lambda: all(member.status()["running"] for member in self.members))

    def copies(self, site, name):
        found = [site.read(f"datatrans/{folder}/{name}") for folder in ("inbound", "v1")]
        return b"".join(filter(None, found)).decode().split().count(name)

    def check_trade(self):
        """The flows append, so a message that came twice would show."""
        self.until(lambda: all(self.copies(site, name) for site in self.sites for name in self.prices) and
                   all(self.office.read(f"datatrans/sites/{site.name}/{name}") for site, name in self.sales),
                   "sites", seconds=240)
        self.until(lambda: not any(send["waiting"] for send in self.office.ask("sites", "sent", "--limit", 9999)),
                   "sites", "sent", seconds=240)
        assert {self.copies(site, name) for site in self.sites for name in self.prices} == {1}
        for site, name in self.sales:
            assert self.office.read(f"datatrans/sites/{site.name}/{name}") == name.encode()
        assert self.office.ask("errors", "list") == []

    def check_waves(self, number):
        """By the sites' own histories: no wave began before the one before had soaked."""
        times = {}
        for target in self.rollout(number)["sites"]:
            site = next(site for site in self.sites if site.name == target["name"])
            for run in site.ask("history", "pricing+1"):
                if run["outcome"] == "installed":
                    times.setdefault(target["wave"], []).append(datetime.fromisoformat(run["time"]).timestamp())
        assert sorted(times) == [1, 2, 3] and sum(map(len, times.values())) == len(self.sites)
        for wave in (1, 2):
            assert min(times[wave + 1]) - max(times[wave]) >= SOAK
        return [len(times[wave]) for wave in (1, 2, 3)]

    def run(self):
        self.start_all()
        good = feature(self.folder, "1", put_files("datatrans/v1", STAMP), queue("Extra"), probe(self.folder, "acme 1"))
        number = self.roll_out(good, "--soak", f"{SOAK}s", "--patience", "1h")
        self.see_through(number, "done")
        waves = self.check_waves(number)
        self.check_trade()

        bad = feature(self.folder, "2", put_files("datatrans/v1", STAMP, "<Map>error('no')</Map>"), queue("Other"),
                      probe(self.folder, "acme 2"))
        number = self.roll_out(bad, "--soak", "1h", "--patience", "1h")
        self.see_through(number, "undone")
        shown = self.rollout(number)
        assert shown["by_wave"] == [{"gone back": 1}, {"spared": waves[1]}, {"spared": waves[2]}]
        assert "parked" in shown["reason"]
        first = shown["sites"][0]["name"]
        assert [site.name for site in self.sites if site.ask("history", "pricing+2")] == [first]
        wait_for(lambda: self.office.attempt("sites", "errors", "retry", first, "--all").returncode == 0)
        self.check_trade()
        for site in self.sites:
            assert (site.features(), plugin(site, "acme")["version"]) == ({"pricing": "1"}, "1")
        self.until(lambda: self.office.ask("sites")["drifted"] == 0, "sites")
        self.await_state("healthy", *(site.name for site in self.sites))
        print(f"waves of {waves}; kills: {self.kills}; {len(self.sales)} sales logs, and {len(self.prices)} price "
              f"files for each of {len(self.sites)} sites, all once")
