"""The fleet at full size, over AMQP, and killed at each crash point."""
import itertools
import json
import os
import re

import pytest

from fleet_estate import Estate, feature, put_files
from fleet_trial import Trial
from harness import KILLED, crash_at, queue, wait_for
from servers.brokers import Mosquitto, RabbitMq


@pytest.mark.timeout(1800)
def test_50_hosts_take_a_roll_out_in_three_waves_while_hosts_and_the_broker_are_killed(tmp_path, tried):
    broker = Mosquitto(tmp_path / "broker")
    with broker.serving(), Trial(tmp_path, broker, count=50, pace=0.7) as trial:
        trial.run()
    tried("mosquitto, with 50 sites", re.search(r"mosquitto version (\d[.\d]+)", broker.log())[1])


def test_a_fleet_works_over_amqp(tmp_path, tried):
    broker = RabbitMq(tmp_path / "broker")
    with broker.serving(), Estate(tmp_path, broker.url()) as estate:
        estate.keeps_arrivals()
        north, south = estate.open("north", "south")
        estate.await_rollout(estate.roll_out(feature(tmp_path, "1", put_files("datatrans/new"))), "done")
        estate.office.do("sites", "send", "-", "--to", "all", "-HDestinationName=prices.csv", stdin="milk" * 200_000)
        north.put("ResOutQ", "sold", DestinationName="sales.log")
        assert wait_for(lambda: south.read("datatrans/new/prices.csv")) == b"milk" * 200_000
        assert wait_for(lambda: estate.office.read("datatrans/sites/north/sales.log")) == b"sold"
        assert estate.office.ask("sites", "history", "prices.csv")["answered"] == 2
    tried("RabbitMQ, with a fleet", re.search(r"RabbitMQ (\d[.\d]+)", broker.log())[1])


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("victim", ["site", "office"])
def test_a_kill_at_each_crash_point_of_a_send_a_roll_out_and_its_undo(tmp_path, victim):
    """Reports have crash points too, and come when they will. So the walk goes on until five rounds in a row have ended
    before their point."""
    broker = Mosquitto(tmp_path / "broker")
    with broker.serving(), Estate(tmp_path, broker.url(), interval="1s", silent_after="10min") as estate:
        estate.keeps_arrivals()
        office, [site] = estate.office, estate.open("north")
        member, before, spared = site if victim == "site" else office, site.do("config", "show"), 0

        def reach(condition):
            """False if no host was killed on the way."""
            estate.until(lambda: member.host.poll() is not None or condition(), "rollout", "list")
            if member.host.poll() is None:
                return False
            assert member.host.returncode == KILLED
            member.up()
            estate.until(condition, "rollout", "list")
            return True

        def state():
            done = office.attempt("rollout", "list", "--json")
            return done.returncode == 0 and json.loads(done.stdout)[0]["state"]

        for point in itertools.count(1):
            member.down()
            name, content = f"file-{point}", os.urandom(300_000)
            office.do("sites", "send", "-", "--to", "all", f"-HDestinationName={name}",
                      "-HDestinationCreationMode=APPEND", stdin=content)
            site.put("ResOutQ", name, DestinationName=name)
            number = estate.roll_out(feature(tmp_path, point, put_files(), queue("Extra")), "--patience", "1h")
            member.up(env=crash_at(point))
            killed = reach(lambda: state() == "done")
            killed |= reach(lambda: office.attempt("rollout", "undo", number).returncode == 0 or state() == "undone")
            killed |= reach(lambda: state() == "undone" and site.read(f"datatrans/inbound/{name}") and
                            office.read(f"datatrans/sites/north/{name}"))
            member.down()
            assert site.features() == {} and site.do("config", "show") == before
            assert site.read(f"datatrans/inbound/{name}") == content
            assert office.read(f"datatrans/sites/north/{name}") == name.encode()
            if (spared := 0 if killed else spared + 1) == 5:
                break
        assert site.ask("errors", "list") == office.ask("errors", "list") == []
        print(f"{point - 5} crash points")
