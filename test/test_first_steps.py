"""Read, Confirm, Put and WriteFile, from a queue and from a folder."""
import pytest
from harness import adapter, queue, step

WRITE = '<WriteFile DestinationPath="datatrans/out" DestinationName="a"/>'


@pytest.fixture
def site(flows):
    """Files in the inbox trigger Main too. Nothing reads Other."""
    flows.configure(queue("Other"), adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "in", SourcePath="datatrans/in",
                                            Ready="RENAMED"))
    return flows


def test_a_message_is_read_confirmed_put_and_written(site):
    site.main("<Read/>", "<Confirm/>", '<Put Queue="Said"/>', WRITE, '<Put Queue="Said"/>')
    assert site.outcome("text") == ["text", "text"]
    assert site.delivered() == {"a": b"text"} and site.depth("In") == 0 and site.parked() == []


def test_a_file_is_read_confirmed_put_and_written(site):
    site.main("<Read/>", "<Confirm/>", '<Put Queue="Said"/>', '<WriteFile DestinationPath="datatrans/out"/>')
    site.drop("b.bin", b"\xff\0")
    site.run()
    [message] = site.take_all("Said")
    assert (message["body"], message["headers"]["SourceName"]) == (b"\xff\0", "b.bin")
    assert site.delivered() == {"b.bin": b"\xff\0"} and not (site.inbox / "b.bin").exists()


def test_a_file_that_is_not_confirmed_stays_and_runs_again_only_when_it_has_changed(site):
    site.main("<Read/>", '<Put Queue="Said"/>')
    site.drop("a", "one")
    site.run()
    site.run()
    assert site.said() == ["one"] and (site.inbox / "a").exists()
    site.drop("a", "other")
    site.run()
    assert site.said() == ["other"]


def test_a_parked_file_is_settled_as_confirm_says_and_its_retry_is_read(site):
    confirm = '<Confirm ConfirmationMode="ARCHIVE" ArchivePath="datatrans/done"/>'
    site.main("<Read/>", '<TEST_FAIL Kind="invalid" While="${env:FLAG}"/>', confirm)
    site.drop("a", "one")
    site.attempt("run", "--until-idle")
    assert (site.path / "datatrans/done/a").read_text() == "one" and not (site.inbox / "a").exists()
    site.main("<Read/>", '<Put Queue="Said"/>', confirm)
    site.do("errors", "retry", "--all")
    site.run()
    assert site.said() == ["one"] and site.parked() == []


def send_in_segments(site, content):
    site.configure(adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Sender", "send", SourcePath="send", Ready="RENAMED"))
    site.flow("Send", "send", step("SLUICE_READ"),
              step("XPDINTEG_FILE_TO_MESSAGE_WRITE", JndiDestinationKey="In", MessageSegmentSize=3))
    site.write("send/a", content)
    site.attempt("run", "--until-idle")


def test_segments_are_joined_and_go_on_as_one_message(site):
    site.main("<Read/>", '<Put Queue="Said"/>')
    send_in_segments(site, "0123456789")
    [message] = site.take_all("Said")
    assert message["body"] == b"0123456789" and "SegmentCount" not in message["headers"]


def test_the_caller_of_a_flow_that_reads_does_not_take_a_segment_for_the_file(site):
    site.callable("Load", "<Read/>")
    site.main('<Call Flow="Load"/>', '<Put Queue="Said"/>')
    send_in_segments(site, "0123456789")
    assert site.said() == [] and site.parked()


def test_no_header_chooses_the_queue_of_a_put(site):
    site.main("<Read/>", '<Put Queue="Said"/>')
    elsewhere = dict.fromkeys(("Queue", "DestinationName", "JndiDestinationKey", "JndiOutputDestinationKey"), "Other")
    assert site.outcome("text", **elsewhere) == ["text"] and site.depth("Other") == 0


def test_a_put_passes_on_headers_but_no_secret(site):
    site.main("<Read/>", '<Put Queue="Said" Header.Shop="north" Header.Till="" Priority="7" TimeToLive="1h"/>')
    site.put("In", "", Till=7, Note="kept", FtpPassword="a", ApiToken="b", Authorization="Basic c", JMSPriority=1)
    site.run()
    [message] = site.take_all("Said")
    assert set(message["headers"]) == {"Note", "Shop", "TransactionId", "TTL", "Expiry"}
    assert message["priority"] == 7 and message["expires"]
