"""What MQTT lets a broker or a stock client do, and what a bridge makes of it."""
import random
import re
import socket
import subprocess
import time
from datetime import datetime

import pytest
from harness import wait_for
from servers.bad_link import BadLink, in_background
from servers.brokers import PASSWORD, USER, Mosquitto
from servers.quirky_mqtt import Disconnect, OnlyMqtt311


@pytest.fixture
def broker(mosquitto):
    return mosquitto


@pytest.fixture
def old_url(broker):
    with in_background(OnlyMqtt311(broker.port)) as front:
        yield broker.url(front.port)


def publish(broker, topic, *words, **options):
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", broker.port, "-V", 5, "-q", 1, "-t", topic, *words]
    subprocess.run(list(map(str, command)), check=True, timeout=60, **options)


def test_expiry_content_type_and_each_repeated_property_are_kept(listening, broker, address):
    native = ["-D", "publish", "message-expiry-interval", 3600, "-D", "publish", "content-type", "text/csv"]
    tags = [word for tag in "abc" for word in ("-D", "publish", "user-property", "Tag", tag)]
    before = time.time()
    publish(broker, address, "-m", "prices", *native, *tags)
    listening.run()
    [message] = listening.ask("queue", "browse", "In")
    assert [message["headers"][name] for name in ("Tag", "Tag.2", "Tag.3", "ContentType")] == [*"abc", "text/csv"]
    assert before + 3598 <= datetime.fromisoformat(message["expires"]).timestamp() <= time.time() + 3600


def test_a_stock_client_gets_the_content_type(shop, broker, address):
    command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-V", "5", "-q", "1", "-t", address, "-c",
               "-i", address, "-x", "600"]
    subprocess.run([*command, "-E"], check=True)
    shop.sends(broker.url(), address)
    shop.put("Out", "sales", ContentType="text/csv")
    shop.run()
    assert subprocess.check_output([*command, "-C", "1", "-F", "%C"], timeout=60) == b"text/csv\n"


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_message_that_matches_several_filters_goes_to_each_of_their_queues_once(office, broker, address, version):
    office.receives(broker.url(), address + "/#", Queue2="Other", Address2=address + "/ctrl", Queue3="In",
                    Address3=address + "/+", MqttVersion=version)
    assert "overlap" not in office.attempt("check").said
    office.run()
    publish(broker, address + "/ctrl", "-m", "both")
    publish(broker, address + "/data", "-m", "one")
    office.run()
    assert (office.bodies("In"), office.bodies("Other")) == (["both", "one"], ["both"])


def test_a_subscription_that_a_wider_one_now_covers_brings_no_second_copy(listening, broker, address):
    wider = f'<param name="Queue2" value="Other"/><param name="Address2" value="{address}/#"/>'
    listening.edit("etc/sluice.xml", '<param name="Queue1"', wider + '<param name="Queue1"')
    listening.run()
    publish(broker, address, "-m", "both")
    listening.run()
    assert listening.bodies("In") == listening.bodies("Other") == ["both"]


@pytest.mark.parametrize("one, other, warned", [("a/+/x", "a/b/+", True), ("$share/g/a/#", "a", True),
                                                ("a/+/x", "a/b/y", False), ("+/b", "$a/+", False), ("a/+", "a", False)])
def test_check_warns_of_filters_that_overlap_in_part(office, broker, one, other, warned):
    office.receives(broker.url(), one, Queue2="Other", Address2=other)
    assert ("overlap in part" in office.attempt("check").said) == warned


def test_a_session_that_was_lost_while_the_site_was_off_is_reported_once(make_site, tmp_path):
    forgetful, office = Mosquitto(tmp_path / "broker", "persistence false"), make_site("office", "mqtt")
    office.receives(forgetful.url(), "a")
    with forgetful.serving():
        assert "session" not in office.attempt("run", "--until-idle").said.replace(str(tmp_path), "")
    with forgetful.serving():
        with office.running():
            wait_for(lambda: "session lost at" in "".join(office.activity("Down")))
            assert {one["name"]: one["value"] for one in office.ask("stats")["metrics"]}["sessions_lost_total"] == 1
        assert "Down: the broker has lost this receiver's session" in office.log()
        assert "has lost" not in office.attempt("run", "--until-idle").said


@pytest.mark.parametrize(
    "terms, address, words",
    [
        ([0x24, 0], "a", "only QoS 0"),
        ([0x28, 0], "a/#", "takes no wildcards, which a/# has"),
        ([0x2A, 0], "$share/g/a", "no shared subscriptions"),
        ([0x11, 0, 0, 0, 60], "a", "keeps the session for only 60 s"),
    ],
)
def test_a_receiver_says_what_the_connack_denies_it(office, quirky, terms, address, words):
    quirky.terms = bytes(terms)
    office.receives(quirky.url, address)
    with office.running():
        wait_for(lambda: words in office.log())


def test_a_message_above_the_maximum_packet_size_is_parked_unsent(shop, quirky):
    quirky.terms = bytes([0x27, 0, 0, 4, 0])
    shop.sends(quirky.url, "a")
    shop.put("Out", "x" * 1024, SegmentIndex=1)
    shop.put("Out", "x", SegmentIndex=2)
    shop.refuse("run", "--until-idle")
    assert "larger than the broker takes" in shop.ask("errors", "list")[0]["reason"] and quirky.accepted == {2}


@pytest.mark.parametrize("code, words, parked", [(0x87, "Not authorized", 1), (0x95, "Packet too large", 1),
                                                 (0x89, "Server busy", 0), (0x96, "Message rate too high", 0)])
def test_a_disconnect_parks_a_message_only_if_it_blames_it(shop, quirky, code, words, parked):
    times = iter(range(8))

    def answer(index, count):
        if index == 1 and next(times, None) is not None:
            raise Disconnect(code)
        return 0

    quirky.answer = answer
    shop.sends(quirky.url, "a", Unrouted="PARK")
    for index in (1, 2):
        shop.put("Out", "x", SegmentIndex=index)
    with shop.running():
        wait_for(lambda: shop.depth("Out") == 0)
    assert [words in error["reason"] for error in shop.ask("errors", "list")] == [True] * parked
    assert quirky.accepted - {0} == ({2} if parked else {1, 2})


def test_a_receiver_lets_fewer_messages_be_on_their_way_until_the_line_is_good_again(make_site, tmp_path):
    class Watched(BadLink):
        def finish_request(self, request, client_address):
            if found := re.search(rb"\x21(..).*data$", request.recv(200, socket.MSG_PEEK), re.DOTALL):
                windows.append(int.from_bytes(found[1], "big"))
            super().finish_request(request, client_address)

    windows, bodies = [], ["x" * size for size in range(1000, 1300)]
    broker, office = Mosquitto(tmp_path / "broker"), make_site("office", "mqtt")
    with broker.serving(), in_background(Watched(broker.port)) as line:
        office.receives(broker.url(line.port), "a", ClientId="data")
        office.run()
        publish(broker, "a", "-l", input="\n".join(bodies).encode() + b"\n")
        line.lifetime = 6000
        with office.running():
            wait_for(lambda: windows[-1] <= 2)
            line.lifetime = float("inf")
            wait_for(lambda: windows[-1] >= 8)
        office.run()
    # These have no id, so one whose acknowledgement was cut off comes again.
    assert windows[0] == 1000 and list(dict.fromkeys(office.sizes("In"))) == list(map(len, bodies))


@pytest.mark.parametrize("tls, version", [(True, "5"), (False, "3.1.1")])
def test_a_message_too_large_for_memory_is_parked_whole_and_the_rest_go_on(make_site, tmp_path, tls, version):
    large = random.randbytes(1000) * 150_000
    broker, office = Mosquitto(tmp_path / "broker"), make_site("office", "mqtt")
    with broker.serving(), in_background(BadLink(broker.tls_port if tls else broker.port)) as line:
        login = {"Url": f"mqtts://localhost:{line.port}", "CaFile": broker.certificates.ca, "User": USER,
                 "Password": PASSWORD}
        office.receives(broker.url(line.port), "a", MqttVersion=version, **(login if tls else {}))
        office.run()
        publish(broker, "a", "-m", "before")
        publish(broker, "a", "-s", "-D", "publish", "content-type", "text/csv", "-D", "publish", "user-property",
                "Till", 7, input=large)
        publish(broker, "a", "-m", "after")
        # On a line that never pauses, the library could have read it all before the receiver looks.
        line.next_stalls_at = 120_000_000
        with office.running():
            wait_for(lambda: office.depth("In") == 2)
    [error] = office.ask("errors", "list")
    assert "it has 150000000 bytes" in error["reason"] and "fetched again" in office.log()
    assert office.attempt("errors", "show", error["id"], "--body").stdout == large
    assert office.bodies("In") == ["before", "after"]
    headers = office.ask("errors", "show", error["id"])["headers"]
    assert (headers.get("Till"), headers.get("ContentType")) == (("7", "text/csv") if version == "5" else (None, None))


def test_a_broker_without_mqtt_5_carries_bodies_and_the_sites_say_what_is_lost(shop, office, old_url, address):
    office.receives(old_url, address)
    assert "no id, headers, priority or expiry" in office.attempt("run", "--until-idle").said
    shop.sends(old_url, address)
    shop.put("Out", "bare")
    shop.put("Out", "with a header", Till=7)
    assert "set MqttVersion to 3.1.1" in shop.refuse("run", "--until-idle")
    office.run()
    assert office.bodies("In") == ["bare"] and shop.ask("errors", "list") == []
    shop.edit("etc/sluice.xml", '<param name="Url"', '<param name="MqttVersion" value="3.1.1"/><param name="Url"')
    shop.run()
    with office.running():
        wait_for(lambda: office.depth("In"))
        assert "MQTT 3.1.1 without ids or headers" in office.activity("Down")[0]
    [message] = office.take_all("In")
    assert message["body"] == b"with a header" and "Till" not in message["headers"]


def test_segments_are_parked_rather_than_sent_without_their_headers(shop, old_url, address):
    shop.fill(2)
    shop.sends(old_url, address, MqttVersion="3.1.1")
    shop.refuse("run", "--until-idle")
    assert ["cannot be joined" in error["reason"] for error in shop.ask("errors", "list")] == [True, True]


def test_mqtt_5_can_be_insisted_on(office, old_url, address):
    office.receives(old_url, address, MqttVersion="5")
    assert "Unsupported Protocol Version" in office.refuse("run", "--until-idle")
