"""The fleet at full size, and over AMQP."""
import re

import pytest

from fleet_estate import Estate, feature, put_files
from fleet_trial import Trial
from harness import wait_for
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
