import base64
import json
import random

import pytest
from harness import BUILD, Home, step
from mq_messages import CODECS, DESCRIPTOR, Form, mqdlh, mqmd, mqrfh2

TEXT = Form("MQSTR")
RULES = Form("MQHRF2")
FOLDERS = ["<mcd><Msd>jms_text</Msd></mcd>", "<usr><Till dt='i4'>7</Till><Note xsi:nil='true'></Note></usr>"]


def random_message(chance):
    """Its bytes, the CCSID of its first header, and the headers that a flow should see."""
    def form(name):
        return Form(name, chance.choice(list(CODECS)), chance.choice([273, 546, 785]))

    def words(length):
        return "".join(chance.choices("AZaz09._/[]!ä ", k=chance.randrange(length // 2 + 1))).rstrip()

    names = chance.choices(["MQDEAD", "MQHRF2"], k=chance.randrange(4))
    forms = [form(""), *map(form, names), form(chance.choice(["MQSTR", "OTHER", ""]))]
    fields = {name: chance.randrange(-2**31, 2**31) if isinstance(value, int) else words(4) if isinstance(value, str)
              else chance.randbytes(24) for name, value in DESCRIPTOR.items()}
    fields |= {"Version": chance.choice([1, 2]), "ReplyToQ": words(48), "AccountingToken": chance.randbytes(32)}
    content = mqmd(forms[0], forms[1], **fields)
    shown = {f"MQMD.{name}": value.hex().upper() if isinstance(value, bytes) else str(value)
             for name, value in list(fields.items())[:20 if fields["Version"] == 1 else None]}
    for place, (own, following) in enumerate(zip(forms[1:-1], forms[2:]), 1):
        count = names[:place].count(own.name)
        suffix, text = f"_{count}" if count > 1 else "", words(28)
        if own.name == "MQDEAD":
            content += mqdlh(own, following, PutApplName=text)
            shown[f"MQDLH{suffix}.PutApplName"] = text
        else:
            folders = [f"<usr><a>{text}€</a></usr>", *chance.sample(["no XML", "", "<jms><a/><A/></jms>"], k=2)]
            content += mqrfh2(own, following, folders, chance.choice([1208, 1200, 13488]))
            shown[f"MQRFH2{suffix}.usr.a"] = text + "€"
    body = words(99).encode(CODECS[forms[-1].ccsid]) if forms[-1].name == "MQSTR" else chance.randbytes(99)
    return content + body, forms[0].ccsid, shown


@pytest.mark.parametrize("seed", range(3))
def test_any_chain_of_headers_is_read_and_written_back_to_the_same_bytes(site, seed):
    chance = random.Random(seed)
    messages = [random_message(chance) for _ in range(12)]
    site.there_and_back(FirstHeader="mq-md")
    for content, ccsid, _ in messages:
        site.put("In", content, HeaderCCSID=ccsid)
    assert site.results() == [content for content, _, _ in messages], site.reasons()
    for seen, (_, _, shown) in zip(site.take_all("Seen"), messages, strict=True):
        assert {name: str(seen["headers"].get(name)) for name in shown} == shown


@pytest.mark.parametrize("own", [Form("", 819, 273), Form("", 437, 546), Form("", 37, 785), Form("", 500, 546)])
def test_decode_infers_byte_order_and_ebcdic_and_follows_the_chain(site, own):
    rules, text = Form("MQHRF2", 273, 546), Form("MQSTR", 1140, 273)
    rest = mqdlh(own, rules, 2035) + mqrfh2(rules, text, FOLDERS) + "<Müller> €".encode("cp1140")
    for binding, content in [("mq-md", mqmd(own, own._replace(name="MQDEAD")) + rest), ("mq-dlh", rest)]:
        message = site.decode(binding, content)
        assert [part.tag for part in message][-3:] == ["MQDLH", "MQRFH2", "body"]
        assert (message.findtext("MQDLH/Reason"), message.findtext("MQDLH/Format")) == ("2035", "MQHRF2")
        assert [message.findtext(f"MQRFH2/Folder{n}Length") for n in (1, 2)] == ["32", "64"]
        assert (message.findtext("MQRFH2/Folder2"), message.findtext("body")) == (FOLDERS[1], "<Müller> €")
        assert message.find("body").get("length") == "10"


def test_decode_needs_no_home_and_shows_other_bodies_as_base64(tmp_path):
    nowhere, body = Home(tmp_path), bytes(range(256)) * 400
    (tmp_path / "etc/sluice.xml").unlink()
    xml = nowhere.do("decode", "mq-rfh2", "-", stdin=mqrfh2(RULES, Form("", -2), []) + body)
    assert base64.b64encode(body).decode() in xml and "<CodedCharSetId>-2<" in xml
    as_json = nowhere.do("decode", "mq-rfh2", "-", "--json", stdin=mqrfh2(RULES, Form("", -2), []) + body)
    assert json.loads(as_json) == {"xml": xml}
    assert "no active plugin provides the binding" in nowhere.refuse("decode", "mq-xyz", "-")


def changed(content, offset, number):
    return content[:offset] + number.to_bytes(4, "big", signed=True) + content[offset + 4:]


WHOLE = mqmd(Form(), RULES) + mqrfh2(RULES, TEXT, FOLDERS) + b"text"


@pytest.mark.parametrize(
    "content, fault",
    [
        (b"", "MQMD: offset 0: the input ends at offset 0"),
        (WHOLE[:110], "MQMD: ReplyToQ: offset 100: the input ends at offset 110"),
        (WHOLE[:420], "MQRFH2: offset 372: StrucLength is 140, and the input ends at offset 420"),
        (b"XX" + WHOLE[2:], "offset 0: StrucId"),
        (changed(WHOLE, 4, 3), "offset 4: Version is 3"),
        (changed(WHOLE, 24, 546), "MQRFH2: offset 368: Version"),
        (changed(WHOLE, 24, 7), "offset 368: the encoding 7"),
        (changed(WHOLE, 28, 9999), "offset 364: the CCSID 9999"),
        (changed(WHOLE, 372, 32), "offset 372: StrucLength is 32"),
        (changed(WHOLE, 396, 819), "offset 396: NameValueCCSID"),
        (changed(WHOLE, 400, -4), "offset 400: a folder of -4 bytes"),
        (changed(WHOLE, 400, 104), "offset 400: a folder of 104 bytes"),
        (WHOLE + b"\xff", "offset 508 are not valid UTF-8"),
        (mqmd(Form(), RULES) + mqrfh2(RULES, RULES, []) * 20, "more than 10 headers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_truncated_or_inconsistent_input_is_invalid_with_its_offset(site, content, fault):
    assert fault in site.cannot_decode("mq-md", content)


def test_damaged_messages_are_read_or_parked_at_once(site):
    chance = random.Random(1)
    site.there_and_back(FirstHeader="mq-md")
    damaged = [changed(WHOLE, chance.randrange(364, 470, 4), chance.choice([-1, 0, 5, 2**31 - 1])) for _ in range(20)]
    arrived = site.results(*damaged)
    assert len(arrived) + len(site.reasons()) == 20 and all("offset" in reason for reason in site.reasons())
    assert "failed" not in [run["outcome"] for run in site.ask("history")]


def test_a_dead_letter_is_replayed_without_its_header(site):
    dead, body = Form("MQDEAD", 819, 546), Form("ORDER", 37, 785)
    site.through(step("SLUICE_BINDING_READ", FirstHeader="mq-md"), step("SLUICE_BINDING_WRITE", HeaderChain="mq-md"))
    assert site.results(mqmd(Form(), dead, Priority=7) + mqdlh(dead, body) + b"\xc1\x00") == [
        mqmd(Form(), body, Priority=7) + b"\xc1\x00"]


def test_properties_are_headers_and_can_be_changed_and_added(site):
    edits = {"Header1": "OVERWRITE::MQRFH2.usr.Note::a & <<b>", "Header2": "ADD::MQRFH2.jms.Cid::<MQRFH2.usr.Till>"}
    site.through(step("SLUICE_BINDING_READ", BodyFormat="MQHRF2"), step("XPDINTEG_CHANGE_CUSTOM_HEADER", **edits),
                 step("SLUICE_BINDING_WRITE"))
    inherited = Form("MQSTR", -2)
    folders = [FOLDERS[0], '<usr><Till dt="i4">7</Till><Note>a &amp; &lt;b&gt;</Note></usr> ',
               "<jms><Cid>7</Cid></jms>"]
    assert site.results(mqrfh2(RULES, inherited, FOLDERS) + b"x") == [mqrfh2(RULES, inherited, folders) + b"x"]


def test_a_new_message_gets_defaults_and_a_field_that_is_wrong_is_invalid(site):
    site.through(step("SLUICE_BINDING_WRITE", HeaderChain="mq-md", HeaderEncoding=546, BodyFormat="MQSTR",
                      BodyCCSID=37))
    [message] = site.send("é", **{"MQMD.ReplyToQ": "F.REP"})
    assert message["body"] == mqmd(Form("", 1208, 546), Form("MQSTR", 37), ReplyToQ="F.REP") + "é".encode("cp037")
    assert message["headers"]["FirstHeader"] == "mq-md" and "MQMD.ReplyToQ" not in message["headers"]
    wrong = {"ReplyQueue": "no field ReplyQueue", "PutDate": "does not fit in 8", "Priority": "not a whole number",
             "MsgId": "hexadecimal", "Format": "set BodyFormat"}
    for name in wrong:
        site.put("In", "", **{f"MQMD.{name}": "2026-12-31"})
    assert site.results() == []
    assert [part for part, reason in zip(wrong.values(), site.reasons()) if part in reason] == list(wrong.values())


def test_a_third_party_adds_a_header_and_marks_a_business_exception(site):
    site.do("plugin", "install", BUILD / "plugins/bindings/till.so")
    site.there_and_back(FirstHeader="mq-md", Binding="answer")
    till = Form("TILLHDR", 37, 546)
    assert site.results(*(mqmd(Form(), till) + till.pack("h8s", 7, "REPLY") + answer for answer in (b"Y", b"N"))) == [
        mqmd(Form(), till) + till.pack("h8s", 7, "CONSENT") + b"Y",
        mqmd(Form(), till, Feedback=65536) + till.pack("h8s", 7, "REFUSAL") + b"N"]
    seen = [message["headers"] for message in site.take_all("Seen")]
    assert [(one["TILL.Number"], one["BusinessException"]) for one in seen] == [("7", False), ("7", True)]


@pytest.mark.parametrize("activity, values", [
    ("READ", {"Binding": "cvs"}), ("READ", {"Selector": "cvs"}), ("READ", {"FirstHeader": "cvs"}),
    ("READ", {"Selector": "body-format", "FunctionBinding.A": "cvs"}), ("WRITE", {"HeaderChain": "mq-md, cvs"})])
def test_check_warns_of_a_name_that_no_plugin_provides(site, activity, values):
    site.through(step(f"SLUICE_BINDING_{activity}", **values))
    [warning] = site.ask("check")["warnings"]
    assert warning["line"] == 3 and '"cvs", so input will wait' in warning["message"]


@pytest.mark.parametrize("activity, header", [("READ", "FirstHeader"), ("WRITE", "HeaderChain")])
def test_a_message_that_names_an_unknown_binding_holds_up_no_other(site, activity, header):
    site.through(step(f"SLUICE_BINDING_{activity}"))
    site.put("In", "first", **{header: "mq-mb"})
    assert site.results("second") == [b"second"]
    assert f'header {header}: no active plugin provides the header binding "mq-mb"' in site.reasons()[0]
