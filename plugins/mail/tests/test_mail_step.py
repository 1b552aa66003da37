import json
import random

import pytest
from harness import adapter, crash_at, params, queue, wait_for
from host.structured import Structured
from servers.mail_server import PASSWORD, USER

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")

MAIL = '<Mail To="a@example.com" Subject="Hello"/>'


@pytest.fixture
def site(home, server):
    account = params(SmtpServer="127.0.0.1", SmtpServerPort=server.port, SmtpCaFile=server.certificate, SmtpUser=USER,
                     SmtpPassword=PASSWORD, From="Müller's shop <shop@example.com>")
    home.configure(queue("In"), queue("Said"), f'<component name="mail">{account}</component>',
                   f'<component name="host">{params(MaxBackoff=50)}</component>',
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    return Structured(home)


def send(site, server, *bodies, **headers):
    for body in bodies:
        site.put("In", body, **headers)
    with server.serving():
        site.attempt("run", "--until-idle")
    return server.letters


def text_of(letter):
    return letter.get_body().get_content().replace("\r\n", "\n")


def letters_in_store(site):
    return [one["name"] for one in site.ask("queue", "list") if one["name"].startswith("$mail/")]


def test_a_letter_has_its_text_and_its_attachments_whatever_their_names(site, server):
    site.write("etc/terms.pdf", b"%PDF")
    site.main('<Read/><Mail To="a@example.com" Cc=\'"Doe, Jane" &lt;b@example.com>\' Bcc="c@example.com"',
              ' Subject="{{header.Subject}}" Attach="{{header.Name}}" AttachFile1="etc/terms.pdf">',
              "    Dear {{header.Name}},", "", "      prices: 5 €", "    .", "    Bye", "  </Mail>",
              '<Put Queue="Said"/>')
    subject, name = "Preisänderung 😀 " * 9 + "=?utf-8?q?x?=", 'Größe "1".csv'
    content = b"\r\n.\r\n" + random.Random(1).randbytes(1_000_000)
    [letter] = send(site, server, content, Subject=subject, Name=name, ContentType="text/csv; charset=cp1252; a=b")
    assert (letter["Subject"], letter["From"]) == (subject, "Müller's shop <shop@example.com>")
    assert letter.recipients == ["a@example.com", "b@example.com", "c@example.com"] and b"c@exa" not in letter.raw
    assert letter["Cc"].addresses[0].display_name == "Doe, Jane"
    assert text_of(letter) == f"Dear {name},\n\n  prices: 5 €\n.\nBye"
    body, terms = letter.iter_attachments()
    assert (body.get_filename(), body.get_content_type(), body.get_content_charset()) == (name, "text/csv", "cp1252")
    assert body.get_payload(decode=True) == content
    assert (terms.get_filename(), terms.get_payload(decode=True)) == ("terms.pdf", b"%PDF")
    assert letter.raw.isascii() and max(map(len, letter.raw.splitlines())) < 100
    assert site.take_all("Said")[0]["body"] == content and letters_in_store(site) == []


@pytest.mark.parametrize("value, shown", [("{{body.note}}", "a\n      b"), ("plain", "plain")])
def test_only_the_flows_own_lines_lose_their_indentation(site, server, value, shown):
    site.main('<Read Format="json"/><Mail To="a@example.com" Subject="Note">', "    Hi", f"    {value}", "</Mail>")
    [letter] = send(site, server, json.dumps({"note": "a\n      b"}))
    assert text_of(letter) == f"Hi\n{shown}"


def test_the_body_is_the_text_if_it_is_one(site, server):
    site.main(MAIL)
    site.put("In", b"\xff\x00")
    letters = send(site, server, b"5 \x80\n.\rend", b"", ContentType="text/plain; charset=windows-1252")
    assert [text_of(letter) for letter in letters] == ["5 €\n.\nend", ""] and len(server.logins) <= 2
    assert "can be attached" in site.parked()[0]


def test_the_input_can_add_no_header_and_no_recipient_that_is_not_allowed(site, server):
    site.main('<Read/><ForEach><Try><Mail To="{{body.to}}" AllowedTo="@example.com, boss@example.org" Text="Hi"',
              ' Subject="{{body.subject or 1}}" Attach="{{body.name or 1}}"/>',
              '<Catch><Put Queue="Said"/></Catch></Try></ForEach>')
    refused = [{"to": to} for to in (
        "x@other.test", "a@example.com, x@other.test", "a@example.com\r\nBcc: x@other.test", "a@sub.example.com", "",
        "x%other.test@example.com", "other.test!x@example.com", "x@other.test@example.com",
        '"x@other.test"@example.com', "a@example.com <x@other.test>",
        ",".join(f"{n}@example.com" for n in range(101)))]
    refused += [{"to": "a@example.com", "name": name} for name in ("a\r\nX: y", "../a")]
    allowed = {"to": '"B\r\nX-Evil: 1" <Boss@example.org>', "subject": "a\r\nX-Evil: 1"}
    [letter] = send(site, server, json.dumps([*refused, allowed]), ContentType="application/json", Cc="x@other.test")
    assert [json.loads(one) for one in site.said()] == refused
    assert (letter.recipients, letter["Subject"], letter["X-Evil"]) == (["Boss@example.org"], "a  X-Evil: 1", None)


def test_check_finds_each_mistake(site):
    mistakes = {'<Mail To="{{header.To}}" Subject="a"/>': "AllowedTo",
                '<Mail To="nobody" Subject="a"/>': "not an address",
                '<Mail To="a@b" Bcc="{{header.To}}@b" Subject="a"/>': "Bcc has {{...}}",
                '<Mail To="a@b" AllowedTo="*.com" Subject="a"/>': "not an address, a domain",
                '<Mail To="a@b" From="{{header.From}}" Subject="a"/>': "From takes no {{...}}"}
    site.main(*mistakes)
    said = site.refuse("check").splitlines()
    for line, words in enumerate(mistakes.values(), 2):
        assert any(f"Main.flow:{line}:" in one and words in one for one in said), (words, said)
    site.main(MAIL)
    assert site.ask("check")["flows"][0]["guarantee"] == "at least once"
    site.write("etc/sluice.xml", '<sluice location-id="a"/>')
    assert "there is no mail server" in site.refuse("check")


def test_no_letter_leaves_a_run_or_a_try_that_fails(site, server):
    site.main(f'<Read/><Try>{MAIL}<Map>error("no")</Map>',
              '<Catch><Mail To="b@example.com" Subject="Caught"/></Catch></Try>',
              '<Map>if header.Bad then error("no") end</Map>')
    site.put("In", "", Bad=1)
    assert [letter["Subject"] for letter in send(site, server, "")] == ["Caught"] and letters_in_store(site) == []


def test_letters_wait_for_their_server_and_a_crash_repeats_just_one_with_its_id(site, server):
    site.main(MAIL, '<Put Queue="Said"/>')
    for body in "abc":
        site.put("In", body)
    site.attempt("run", "--until-idle")
    waiting = site.ask("intent", "list")
    assert site.depth("Said") == len(waiting) == 3 and "CANARY" not in str(waiting)
    with server.serving():
        assert site.attempt("run", "--until-idle", env=crash_at("mailed:2")).returncode < 0
        site.run()
    assert [text_of(letter) for letter in server.letters] == list("abbc")
    ids = [letter["Message-ID"] for letter in server.letters]
    assert ids[1] == ids[2] and len(set(ids)) == 3


def test_each_recipient_gets_the_letter_once_however_the_others_are_refused(site, server):
    site.main('<Mail To="closed@example.com, busy@example.com, a@example.com" Subject="Hello"/>')
    server.refusals["busy@example.com"] = "451 Try later"
    site.put("In", "")
    with server.serving(), site.running():
        wait_for(lambda: "451 Try later" in str(site.ask("intent", "list")))
        del server.refusals["busy@example.com"]
        [entry] = wait_for(lambda: site.ask("errors", "list"))
        assert entry["reason"] == "it did not go to <closed@example.com> (550 No such mailbox)"
        server.refusals.clear()
        site.do("errors", "retry", entry["id"])
        wait_for(lambda: len(server.letters) == 3 and not letters_in_store(site))
    assert [letter.recipients for letter in server.letters] == [
        [f"{name}@example.com"] for name in ("a", "busy", "closed")]


def test_a_letter_that_is_refused_for_good_is_parked_and_can_be_discarded(site, server):
    site.main(MAIL)
    server.reply_to_data = "552 Too large"
    assert send(site, server, "a") == []
    [entry] = site.ask("errors", "list")
    assert "552 Too large" in entry["reason"] and "a@example.com" in entry["name"]
    site.attempt("run", "--until-idle")
    assert len(letters_in_store(site)) == 1
    site.do("errors", "discard", entry["id"])
    site.run()
    assert letters_in_store(site) == []


def test_a_refused_login_parks_nothing_and_the_notifier_shares_the_account(site, server):
    site.main(MAIL, '<Map>if header.Bad then error("no") end</Map>')
    site.configure(adapter("SLUICE_MAIL_NOTIFIER", "Administrator", To="admin@example.com"))
    site.edit("etc/sluice.xml", f'"{USER}"', '"stranger"')
    assert send(site, server, "a") == [] and site.parked() == []
    site.edit("etc/sluice.xml", '"stranger"', f'"{USER}"')
    site.put("In", "b", Bad=1)
    with server.serving(), site.running():
        wait_for(lambda: len(server.letters) == 2)
    assert sorted(letter.recipients for letter in server.letters) == [["a@example.com"], ["admin@example.com"]]
