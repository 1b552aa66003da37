"""The test is the broker here. It carries the letters by hand, so it can repeat, reorder, alter and misdirect them."""
import base64
import json
import random

import pytest
from fleet_estate import Estate, feature, put_files
from harness import wait_for
from simulated_site import SimulatedSite, record, time_in_hello

UPWARDS = {"FleetReportQ": "OfficeInQ", "FleetOutQ": "OfficeInQ", "FleetDataQ": "OfficeDataQ"}


def take(home, queue):
    """A site replaces a report that waits, so one may be gone between two commands."""
    taken = []
    while len(taken) < 20 and (done := home.attempt("queue", "get", queue, "--json")).returncode == 0:
        message = json.loads(done.stdout)
        taken.append({**message, "body": base64.b64decode(message["body_base64"])})
    return taken


def deliver(home, queue, letter, **changed):
    home.put(queue, changed.pop("body", letter["body"]), **(letter["headers"] | changed))


def refused(home):
    return sum(one["value"] for one in home.ask("stats")["metrics"] if one["name"] == "refused_total")


class ByHand(Estate):
    def __init__(self, folder):
        super().__init__(folder, "mqtt://127.0.0.1:1", interval="1s", silent_after="5min")
        self.sites, self.carried = {}, []
        self.unplug(self.office)

    def unplug(self, home):
        text = home.read("etc/sluice.xml").decode()
        while (start := text.find('<adapter type="SLUICE_MQTT')) >= 0:
            text = text[:start] + text[text.index("</adapter>", start) + len("</adapter>"):]
        home.write("etc/sluice.xml", text)
        return home

    def add(self, *names):
        self.office.up()
        for name in names:
            self.sites[name] = self.unplug(self.enrol(name)).up()
        self.carry_until(lambda: set(self.states().values()) == {"healthy"})
        return self.sites.values()

    def collect(self):
        """Each is the home that it is for, the queue there, and the letter."""
        return [(self.sites[letter["headers"]["LocationId"]], "FleetInQ", letter)
                for letter in take(self.office, "OfficeOutQ") if letter["headers"]["LocationId"] in self.sites] + \
            [(self.office, there, letter) for site in self.sites.values() for here, there in UPWARDS.items()
             for letter in take(site, here)]

    def carry_until(self, condition, muddle=lambda letters: letters):
        def carry():
            letters = self.collect()
            self.carried += letters
            for letter in muddle(letters):
                deliver(*letter)
            return condition()
        return self.until(carry, "sites", seconds=120)

    def drain(self):
        wait_for(lambda: self.office.depth("OfficeInQ") + self.office.depth("OfficeDataQ") +
                 sum(site.depth("FleetInQ") for site in self.sites.values()) == 0)


@pytest.fixture
def by_hand(tmp_path):
    with ByHand(tmp_path) as estate:
        yield estate


def test_letters_that_are_repeated_late_and_reordered_change_nothing(by_hand, tmp_path):
    estate, office, dice = by_hand, by_hand.office, random.Random(1)
    estate.keeps_arrivals()
    [site] = estate.add("north")
    # Without this, the queue itself would drop a request that came twice.
    site.do("config", "merge", "-", stdin='<sluice><queue purpose="ReqInQ"><duplicate-window>0</duplicate-window>'
            "</queue></sluice>")

    def muddle(letters):
        mixed = letters + dice.sample(estate.carried, min(2, len(estate.carried)))
        dice.shuffle(mixed)
        return mixed

    first = estate.roll_out(feature(tmp_path, "1", put_files()))
    bodies = ["a" * 300_000, "b", "c"]
    for body in bodies:
        office.do("sites", "send", "-", "--to", "north", "-HDestinationName=log", "-HDestinationCreationMode=APPEND",
                  stdin=body)
    site.put("ResOutQ", "sold", DestinationName="sales.log")
    estate.carry_until(lambda: estate.rollout(first)["state"] == "done", muddle)
    second = estate.roll_out(feature(tmp_path, "2", put_files()))
    estate.carry_until(lambda: estate.rollout(second)["state"] == "done", muddle)

    # Whoever has listened at the broker plays it all again.
    for letter in estate.carried:
        deliver(*letter)
    estate.drain()
    estate.carry_until(lambda: estate.answer("sites", "sent", "log")["waiting"] == 0 and
                       site.depth("ReqInQ") + site.depth("WorkQ") + office.depth("FromSitesQ") == 0)
    assert site.features() == {"pricing": "2"} and estate.site("north")["features"] == ["pricing+2"]
    wait_for(lambda: site.read("datatrans/inbound/log") == "".join(bodies).encode())
    assert wait_for(lambda: office.read("datatrans/sites/north/sales.log")) == b"sold"
    assert estate.site("north")["state"] == "healthy"


def test_a_site_takes_only_what_head_office_has_signed_for_it(by_hand):
    estate, office = by_hand, by_hand.office
    north, south = estate.add("north", "south")
    office.do("sites", "send", "-", "--to", "north", "-HDestinationName=prices.csv", stdin="milk;1.19")
    [piece] = wait_for(lambda: [one for one in take(office, "OfficeOutQ") if one["headers"]["FleetKind"] == "piece"])
    [report, *_] = wait_for(lambda: take(south, "FleetReportQ"))
    deliver(south, "FleetInQ", piece)
    deliver(south, "FleetInQ", piece, LocationId="south")
    deliver(north, "FleetInQ", piece, body=b"milk;0.01")
    deliver(north, "FleetInQ", piece, FleetSeal=report["headers"]["FleetSeal"])
    deliver(north, "FleetInQ", report, LocationId="north")
    north.put("FleetInQ", "nonsense")
    estate.drain()
    assert (refused(north), refused(south)) == (4, 2)
    assert all(site.status()["parked"] == 0 and not site.ask("history", "prices.csv") for site in (north, south))
    deliver(north, "FleetInQ", piece)
    assert wait_for(lambda: north.read("datatrans/inbound/prices.csv")) == b"milk;1.19"


def test_one_site_cannot_pass_for_another(by_hand):
    estate, office = by_hand, by_hand.office
    [north] = estate.add("north")
    rogue = SimulatedSite(office.do("sites", "enrol", "rogue"))
    knock = rogue.report(0, 0)
    office.put("OfficeInQ", knock, **rogue.letter("report", b"", knock))
    [hello] = wait_for(lambda: [one for one in take(office, "OfficeOutQ") if one["headers"]["LocationId"] == "rogue"])
    report = rogue.report(time_in_hello(hello["headers"]["FleetNote"]), 1000, "\x1b[2Jon fire")
    office.put("OfficeInQ", report, **rogue.letter("report", b"", report, claims_to_be="north"))
    office.put("OfficeInQ", report, **rogue.letter("report", b"", report) | {"LocationId": "north"})
    office.put("OfficeInQ", b"\xff", **rogue.letter("report", b"", b"\xff"))
    office.put("OfficeInQ", report, **rogue.letter("report", b"", report))
    estate.drain()
    assert estate.states() == {"rogue": "unhealthy", "north": "healthy"} and refused(office) == 3
    assert "on fire" in office.do("sites") and "\x1b" not in office.do("sites") + office.do("sites", "show", "rogue")

    # Its data names another site, and takes that site's next id.
    note = record("ResOutQ", record("m-1", 4, 0, "LocationId", "north", 0))
    office.put("OfficeDataQ", "forged", **rogue.letter("data", note, b"forged", claims_to_be="north"))
    office.put("OfficeDataQ", "its own", **rogue.letter("data", note, b"its own"))
    north.put("ResOutQ", "real", "--id", "m-1")
    estate.carry_until(lambda: office.depth("FromSitesQ") == 2)
    assert {(one["headers"]["LocationId"], one["body"]) for one in office.take_all("FromSitesQ")} == {
        ("rogue", b"its own"), ("north", b"real")}
    [parked] = office.ask("errors", "list")
    assert "has not joined with the ticket of north" in parked["reason"]
