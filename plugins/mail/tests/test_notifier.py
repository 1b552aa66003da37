import contextlib
import socket

import pytest
from harness import adapter, crash_at, params, queue, step, wait_for
from servers.mail_server import PASSWORD
from wall_clock import DAY, WallClock

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")


def set_up(home, server, mode="ordered", action="DISCARD", **changed):
    """A message on In goes to Out if it has the header Good."""
    settings = {"SmtpServer": "127.0.0.1", "SmtpServerPort": server.port, "SmtpCaFile": server.certificate}
    settings |= {"SmtpUser": "shop", "SmtpPassword": PASSWORD}
    settings |= {"From": "shop@example.com", "To": "a@example.com, b@example.com"}
    home.configure(
        queue("In", mode=mode),
        queue("Out"),
        queue("LocalDeadletterQ"),
        f'<component name="host">{params(MaxBackoff=100, LogLevel="debug")}</component>',
        adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"),
        adapter("SLUICE_MAIL_NOTIFIER", "Mail", **{**settings, **changed}),
    )
    home.flow(
        "Work",
        "in",
        step("XPDINTEG_MESSAGE_READ", InvalidMessageFailureAction=action),
        step("XPDINTEG_CHECK_JMSHEADER_PROPERTY", JMSHeaderPropertyName="Good"),
        step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Out"),
    )


def mail_problem(home):
    return next((problem for problem in home.status()["problems"] if "cannot send e-mail" in problem), None)


@pytest.mark.parametrize(
    "security, mode, action, outcome",
    [
        ("STARTTLS", "continuous", "DISCARD", "parked"),
        ("TLS", "sequential", "DISCARD", "halted"),
        ("NONE", "ordered", "REMOVE", "dead-letter queue"),
    ],
)
def test_the_administrator_hears_of_a_failure(home, server, security, mode, action, outcome):
    set_up(home, server, mode, action, SmtpSecurity=security, **({"SmtpUser": ""} if security == "NONE" else {}))
    home.put("In", "bad", DestinationName="Müller.csv")
    with server.serving(security), home.running():
        [letter] = wait_for(lambda: server.letters)
    assert (letter["Subject"], letter["From"]) == ("Sluice at test-site: 1 failure", "shop@example.com")
    assert letter.recipients == ["a@example.com", "b@example.com"]
    text = letter.get_body().get_content()
    for fact in (outcome, "Queue: In", "Flow: Work", "Name: Müller.csv", "header Good is missing"):
        assert fact in text
    assert server.logins == ([] if security == "NONE" else [("shop", PASSWORD)])


def test_a_closed_mailbox_keeps_the_letter_from_nobody_else(home, server):
    set_up(home, server, To="closed@example.com, b@example.com")
    home.put("In", "bad")
    with server.serving(), home.running():
        [letter] = wait_for(lambda: server.letters)
        wait_for(lambda: "did not go to <closed@example.com> (550 No such mailbox)" in str(home.status()))
        [metric] = wait_for(lambda: [one for one in home.ask("stats")["metrics"] if one["value"] > 0])
    assert (metric["name"], metric["value"]) == ("letters_total", 1)
    assert letter.recipients == ["b@example.com"]


def test_a_crash_just_after_a_failure_does_not_lose_its_mention(home, server):
    set_up(home, server)
    home.put("In", "bad")
    home.attempt("run", "--until-idle", env=crash_at("decided:1"))
    assert len(home.ask("errors", "list")) == 1
    with server.serving():
        home.run()
    assert [letter["Subject"].split(": ")[1] for letter in server.letters] == ["1 failure"]


def test_a_halted_queue_is_reported_once_however_often_it_is_tried(home, server):
    set_up(home, server, "sequential", MinInterval=0)
    home.flow("Count", "in", step("XPDINTEG_OBJECT_TO_STRING_ACTIVITY"))
    home.put("In", "bad")
    with server.serving(), home.running():
        wait_for(lambda: server.letters and home.log().count("Count: ") > 5)
    assert [letter["Subject"] for letter in server.letters] == ["Sluice at test-site: 1 failure"]


def test_failures_within_the_interval_share_one_letter_also_across_restarts(home, server):
    set_up(home, server, MinInterval="1h")
    with server.serving():
        for count in (1, 20, 5):
            for _ in range(count):
                home.put("In", "bad")
            home.refuse("run", "--until-idle")
            assert len(server.letters) == 1
        home.edit("etc/sluice.xml", '"1h"', '"1"')
        home.attempt("run", "--until-idle")
    assert [letter["Subject"].split(": ")[1] for letter in server.letters] == ["1 failure", "25 failures"]
    assert "the last 20 of 25" in server.letters[1].get_body().get_content()


def test_a_clock_that_leaps_ahead_does_not_shorten_the_interval(home, server):
    set_up(home, server, MinInterval="1h")
    clock = WallClock(home)
    with server.serving():
        for days in (0, 20):
            clock.shift(days * DAY)
            home.put("In", "bad")
            home.refuse("run", "--until-idle", env=clock.env)
    assert len(server.letters) == 1


def test_text_from_a_message_cannot_forge_a_header_a_line_or_a_command(home, server):
    set_up(home, server)
    home.put("In", "bad", DestinationName="a\r\nBcc: c@example.com\r\n.\r\nRCPT TO:<c@example.com>")
    with server.serving(), home.running():
        [letter] = wait_for(lambda: server.letters)
    assert letter["Bcc"] is None and len(letter.recipients) == 2
    lines = letter.get_body().get_content().splitlines()
    assert "  Name: a  Bcc: c@example.com  .  RCPT TO:<c@example.com>" in lines


@pytest.mark.parametrize("security, changed", [("NONE", {}), ("STARTTLS", {"SmtpCaFile": ""})])
def test_nothing_is_sent_without_verified_tls(home, server, security, changed):
    set_up(home, server, **changed)
    home.put("In", "bad")
    with server.serving(security), home.running():
        wait_for(lambda: mail_problem(home))
    assert server.letters == server.logins == []


def test_a_refused_login_is_reported_without_the_password(home, server):
    set_up(home, server, SmtpUser="stranger")
    home.put("In", "bad")
    with server.serving(), home.running():
        problem = wait_for(lambda: mail_problem(home))
        assert "Login denied" in problem and "CANARY" not in problem + home.log() + home.do("config", "show")


def test_a_silent_server_holds_nothing_up_and_the_letter_is_sent_later(home, server):
    set_up(home, server, SmtpTimeout="1h")
    home.put("In", "bad")
    with socket.create_server(("127.0.0.1", server.port)) as listener, contextlib.ExitStack() as held:
        listener.settimeout(60)
        with home.running():
            held.enter_context(listener.accept()[0])
            home.put("In", "bad too")
            home.put("In", "good", Good="yes")
            wait_for(lambda: home.depth("Out") == 1)
    with server.serving(), home.running():
        [letter] = wait_for(lambda: server.letters)
    assert letter["Subject"].endswith("2 failures")


@pytest.mark.parametrize(
    "changed, culprit",
    [
        ({"To": "nobody"}, "nobody"),
        ({"From": "a@example.com\nBcc: b@example.com"}, "From"),
        ({"SmtpServer": "127.0.0.1:25"}, "SmtpServerPort"),
        ({"SmtpSecurity": "NONE"}, "unencrypted"),
    ],
)
def test_check_finds_bad_settings(home, server, changed, culprit):
    set_up(home, server, **changed)
    assert culprit in home.refuse("check")


@pytest.mark.parametrize("enabled, news", [("FALSE", "disabled by System.ERP.Enabled"), ("TRUE", "line 3: it has 3")])
def test_a_failed_check_of_an_import_and_a_reject_file_are_mailed(home, server, enabled, news):
    set_up(home, server)
    interfaces = {"System.ERP.Enabled": enabled, "System.ERP.Queue": "Out", "Service.Items.ObjectStructures": "Item",
                  "Structure.Item.Flat": "TRUE"}
    home.configure(f'<component name="import">{params(**interfaces)}</component>',
                   adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Files", "file", SourcePath="datatrans/in", Ready="RENAMED"))
    home.flow("Import", "file", step("SLUICE_FLAT_FILE_CONSUMER", ExternalSystem="ERP", EnterpriseService="Items",
                                     RejectPath="datatrans/out"))
    with server.serving(), home.running():
        home.drop("items.csv", "a,b\n1,2\n1,2,3\n")
        [letter] = wait_for(lambda: server.letters)
    text = letter.get_body().get_content()
    assert "items.csv" in text and news in text
