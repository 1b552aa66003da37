import base64
import os
import time
from xml.etree import ElementTree

import pytest
from harness import params, queue, step, visible_files, wait_for

TOPIC = "com/ibm/integrator/flowtriggerevent/{}/dispatcher"
FILE = {"MessagePurpose": "FileTransfer", "TransportType": "LocalFileSystem", "DestinationName": "a.csv"}


@pytest.fixture
def shop(home):
    return home.default()


def received(shop):
    folder = shop.path / "datatrans/inbound"
    return visible_files(folder) if folder.exists() else {}


def set_up_requests(shop, **values):
    last = '<param name="DefaultWorkQueue"'
    shop.edit("etc/sluice.xml", last, params(**values) + last)


def put_flow(shop, name, kind):
    write = step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", DestinationPath="datatrans/inbound")
    shop.flow(name, TOPIC.format(f"FileTransfer/LocalFileSystem/{kind}"), step("XPDINTEG_MESSAGE_TO_FILE"), write)


def test_a_fresh_home_turns_a_file_transfer_into_a_file(shop):
    shop.put("ReqInQ", "prices", **FILE, LocationId="site-0001", DestinationPath="datatrans/new/folder")
    shop.run()
    assert visible_files(shop.path / "datatrans/new/folder") == {"a.csv": b"prices"}
    assert shop.ask("history", "a.csv")


def test_a_fresh_home_answers_a_file_request(shop):
    shop.write("datatrans/sales/a.csv", "sales")
    request = {**FILE, "MessagePurpose": "FileRequest", "DestinationPath": "datatrans/sales", "TransactionId": "t-1"}
    shop.put("ReqInQ", "", "--id", "request-1", **request)
    shop.run()
    [reply] = shop.take_all("ResOutQ")
    assert reply["body"] == b"sales"
    assert reply["headers"].items() >= {**FILE, "JMSCorrelationID": "request-1", "TransactionId": "t-1"}.items()
    assert reply["headers"]["LocationId"] == "site-0001"


@pytest.mark.parametrize(
    "changed, culprit",
    [
        ({"MessagePurpose": ""}, "MessagePurpose"),
        ({"MessagePurpose": "DrainQueue", "TransportType": "", "DestinationName": "ResOutQ"}, "MessagePurpose"),
        ({"TransportType": "Local/FileSystem"}, "TransportType"),
        ({"ResourceType": "a.b"}, "ResourceType"),
        ({"LocationId": "site-0002"}, "LocationId"),
        ({"TTL": "1500000000000"}, "TTL"),
        ({"TransferMode": "EBCDIC"}, "TransferMode"),
        ({"DestinationPath": "datatrans/../etc"}, "datatrans/../etc"),
        ({"DestinationName": "../../etc/a.csv"}, "../../etc/a.csv"),
    ],
)
def test_a_bad_header_is_parked_and_named_and_holds_nothing_up(shop, changed, culprit):
    shop.put("ReqInQ", "bad", **{**FILE, **changed})
    shop.put("ReqInQ", "good", **{**FILE, "DestinationName": "b.csv"})
    shop.refuse("run", "--until-idle")
    [error] = shop.ask("errors", "list")
    assert culprit in error["reason"]
    assert received(shop) == {"b.csv": b"good"} and not (shop.path / "etc/a.csv").exists()


def test_the_location_is_not_checked_when_that_is_off(shop):
    set_up_requests(shop, ValidateLocationId="OFF")
    shop.put("ReqInQ", "prices", **FILE, LocationId="site-0002")
    shop.run()
    assert received(shop) == {"a.csv": b"prices"}


def test_a_new_location_id_holds_without_a_restart(shop):
    with shop.running():
        shop.edit("etc/sluice.xml", '"site-0001"', '"site-0002"')
        shop.do("config", "apply")
        shop.put("ReqInQ", "prices", **FILE, LocationId="site-0002")
        shop.put("CtrlQ", "", MessagePurpose="BrowseQueue", DestinationName="LogQ")
        wait_for(lambda: received(shop) and shop.depth("ResOutQ"))
    assert shop.take_all("ResOutQ")[0]["headers"]["LocationId"] == "site-0002"


def test_a_resource_mapping_completes_the_topic_and_the_message_wins_over_it(shop):
    mapped = params(TransportType="LocalFileSystem", DestinationPath="scales", DestinationName="mapped.csv")
    shop.configure(f'<resource-mapping type="Scale">{mapped}</resource-mapping>')
    put_flow(shop, "Scale", "Scale")
    (shop.path / "scales").mkdir()
    shop.put("ReqInQ", "1", MessagePurpose="FileTransfer", ResourceType="Scale")
    shop.put("ReqInQ", "2", MessagePurpose="FileTransfer", ResourceType="Scale", DestinationName="own.csv")
    shop.run()
    assert visible_files(shop.path / "scales") == {"mapped.csv": b"1", "own.csv": b"2"}


def test_the_most_specific_work_queue_takes_the_message_as_it_came(shop):
    set_up_requests(shop, **{"WorkQueue.FileRequest": "A", "WorkQueue.Tape": "B", "WorkQueue.Urgent": "C"})
    shop.configure(*map(queue, "ABC"))
    shop.put("ReqInQ", "A", "--id", "A", "--priority", "7", MessagePurpose="FileRequest")
    shop.put("ReqInQ", "B", "--id", "B", "--priority", "7", MessagePurpose="FileRequest", TransportType="Tape")
    headers = {"MessagePurpose": "FileRequest", "TransportType": "Tape", "ResourceType": "Urgent"}
    shop.put("ReqInQ", "C", "--id", "C", "--priority", "7", **headers)
    shop.run()
    for name in "ABC":
        assert [(one["id"], one["priority"], one["body"]) for one in shop.take_all(name)] == [(name, 7, name.encode())]


def test_a_message_without_a_flow_waits_and_status_says_so(shop):
    shop.put("ReqInQ", "early", **FILE, ResourceType="Shelf")
    shop.put("ReqInQ", "later", **{**FILE, "DestinationName": "b.csv"})
    with shop.running():
        wait_for(lambda: received(shop) == {"b.csv": b"later"})
        wait_for(lambda: any("LocalFileSystem/Shelf/dispatcher" in one for one in shop.status()["problems"]))
        assert shop.depth("WorkQ") == 1
        put_flow(shop, "Shelf", "Shelf")
        wait_for(lambda: received(shop).get("a.csv") == b"early")
        wait_for(lambda: shop.status()["healthy"])


def test_a_control_message_does_not_wait_behind_data(shop):
    pipe = shop.path / "pipe"
    os.mkfifo(pipe)
    stall = step("XPDINTEG_OBJECT_TO_STRING_ACTIVITY", DumpToFile="pipe")
    shop.flow("Stall", TOPIC.format("FileTransfer/LocalFileSystem"), stall)
    shop.put("ReqInQ", "data", **FILE)
    with shop.running():
        wait_for(lambda: "Stall: " in shop.log())
        shop.put("CtrlQ", "", MessagePurpose="BrowseQueue", DestinationName="WorkQ")
        wait_for(lambda: shop.depth("ResOutQ") == 1)
        assert received(shop) == {}
        pipe.read_bytes()
        wait_for(lambda: received(shop))


def test_a_full_work_queue_holds_up_only_its_own_messages(shop):
    set_up_requests(shop, **{"WorkQueue.Tape": "Tape"})
    shop.configure(queue("Tape", max_depth=1))
    for body in "123":
        shop.put("ReqInQ", body, MessagePurpose="FileTransfer", TransportType="Tape")
    shop.put("ReqInQ", "prices", **FILE)
    with shop.running():
        wait_for(lambda: received(shop))
        for body in "123":
            wait_for(lambda: shop.depth("Tape") == 1)
            assert shop.do("queue", "get", "Tape") == body


def test_a_time_to_live_counts_from_arrival(shop):
    shop.edit("etc/sluice.xml", 'name="DefaultWorkQueue" value="WorkQ"', 'name="DefaultWorkQueue" value="LogQ"')
    before = time.time()
    shop.put("ReqInQ", "prices", **FILE, TTL=3600000)
    after = time.time()
    shop.run()
    assert before - 1 <= int(shop.take_all("LogQ")[0]["headers"]["TTL"]) / 1000 - 3600 <= after


def test_a_message_that_is_forwarded_to_the_request_queue_does_not_circle(shop):
    shop.put("ReqInQ", "", MessagePurpose="MessageForward", DestinationName="jms/XPDinteg_ReqInQ")
    shop.refuse("run", "--until-idle")
    assert "DestinationName" in shop.ask("errors", "list")[0]["reason"]


def test_any_header_stays_text_in_a_queue_listing(shop):
    values = {"Markup": b"</value>&<a b='\"'>]]>", "Lines": b"a\r\nb", "Bell": b"\x07", "Latin": b"M\xfcller"}
    values |= {"Overlong": b"\xc0\xbc", "Stray": b"\xa3\xa3", "<Ünï>": "€𝄞".encode()}
    shop.put("LogQ", "body", "--id", "<1>", **{name: os.fsdecode(value) for name, value in values.items()})
    shop.put("LogQ", "second")
    shop.put("CtrlQ", "", MessagePurpose="BrowseQueue", DestinationName="LogQ", MaxMessages=1)
    shop.run()
    listing = ElementTree.fromstring(shop.take_all("ResOutQ")[0]["body"])
    [message] = listing.findall("message")
    assert (listing.get("depth"), message.findtext("id"), message.get("size")) == ("2", "<1>", "4")
    listed = {
        name.text: base64.b64decode(value.text) if value.get("encoding") else value.text.encode()
        for name, value in message.findall("header")
    }
    assert listed.items() >= values.items()
    assert shop.depth("LogQ") == 2


def test_a_drain_empties_only_the_queue_that_it_names(shop):
    for name in ("LogQ", "LogQ", "EventQ"):
        shop.put(name, "old")
    shop.put("CtrlQ", "", MessagePurpose="DrainQueue", DestinationName="jms/XPDinteg_LogQ")
    shop.put("CtrlQ", "", MessagePurpose="DrainQueue")
    shop.refuse("run", "--until-idle")
    assert (shop.depth("LogQ"), shop.depth("EventQ")) == (0, 1)
    assert int(shop.take_all("ResOutQ")[0]["headers"]["MessageCount"]) == 2
    assert "DestinationName" in shop.ask("errors", "list")[0]["reason"]
