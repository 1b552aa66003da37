"""End-to-end receipts at full size, against Mosquitto and RabbitMQ 3."""
import os
import random
import re

import pytest

from bridge_site import Site
from harness import wait_for
from receipt_trials import cross_while_the_broker_is_wiped, kill_and_wipe, progress
from servers.brokers import Mosquitto, RabbitMq


def mosquitto(folder):
    # As it is installed, it keeps 1,000 messages for a receiver, and confirms and drops the rest.
    return Mosquitto(folder, "max_queued_messages 1000")


@pytest.mark.parametrize("make, address", [(mosquitto, "sales"), (RabbitMq, "/queue/sales")], ids=["mqtt", "amqp"])
def test_10000_messages_cross_once_and_in_order_while_the_broker_is_killed_and_wiped(make, address, tmp_path, tried):
    broker = make(tmp_path / "broker")
    shop, office = Site(tmp_path / "shop", broker.scheme), Site(tmp_path / "office", broker.scheme)
    with broker.serving():
        cross_while_the_broker_is_wiped(shop, office, broker, broker.url(), address, 10_000)
    name, version = re.search(r"(RabbitMQ|mosquitto) (?:version )?(\d[.\d]+)", broker.log()).groups()
    tried(f"{name}, killed and wiped", version)


def test_order_holds_while_the_broker_and_both_hosts_are_killed_in_the_midst_of_the_traffic(tmp_path):
    seed = int(os.environ.get("SLUICE_SEED", random.randrange(1 << 32)))
    print(f"SLUICE_SEED={seed}")
    dice, count = random.Random(seed), 10_000
    broker = Mosquitto(tmp_path / "broker", "max_queued_messages 100")
    shop, office = Site(tmp_path / "shop", "mqtt"), Site(tmp_path / "office", "mqtt")
    shop.fill(count)
    shop.sends(broker.url(), "sales", MaxBandwidth=300_000)
    office.receives(broker.url(), "sales")
    victims = [broker, shop, office] * 6
    dice.shuffle(victims)
    with broker.serving():
        office.run()
        hosts = {shop: shop.start()}
        try:
            # A kill may fall between two lots, and lose nothing. This one is sure to lose some.
            wait_for(lambda: progress(shop)[1], 200)
            kill_and_wipe(broker)
            hosts[office] = office.start()
            for victim, left in zip(victims, sorted(dice.sample(range(1, count), len(victims)), reverse=True)):
                wait_for(lambda: progress(shop)[0] in range(left), 200)
                if victim is broker:
                    kill_and_wipe(broker)
                else:
                    hosts[victim].kill()
                    hosts[victim].wait()
                    hosts[victim] = victim.start()
            wait_for(lambda: progress(shop) == (0, 0, count) and office.depth("In") >= count, 300)
        finally:
            for host in hosts.values():
                host.kill()
                host.wait()
    assert list(map(int, office.listed("In", "SegmentIndex"))) == list(range(1, count + 1))
    assert shop.ask("errors", "list") == office.ask("errors", "list") == []
    assert "sent-again" in [entry["outcome"] for entry in shop.ask("history", "sales", "--limit", 10_000)]


def test_each_of_1000_addresses_waits_alone_and_gets_its_receipt(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    shop, office = Site(tmp_path / "shop", "mqtt"), Site(tmp_path / "office", "mqtt")
    shop.fill(1000)
    shop.sends(broker.url(), "shops/<header.SegmentIndex>")
    more = {f"{name}{number}": value for number in range(2, 11)
            for name, value in (("Queue", "In"), ("Address", f"shops/{number * 100}"))}
    office.receives(broker.url(), "shops/100", **more)
    with broker.serving():
        office.run()
        with office.running(), shop.running():
            wait_for(lambda: progress(shop) == (990, 0, 10), 200)
            assert "lists the other addresses" in shop.problem("Out waits")
        office.receives(broker.url(), "shops/+", "All", Queue1="Other")
        office.run()
        with office.running(), shop.running():
            wait_for(lambda: progress(shop) == (0, 0, 1000), 200)
    assert (office.depth("In"), office.depth("Other")) == (10, 990)
