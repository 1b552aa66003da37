import random
from xml.etree import ElementTree

import pytest
from harness import PROJECT, adapter, queue, step
from mq_messages import WINDOWS, Form, credit, credit_message, mqmd
from probes import PLUGINS

EXAMPLE = PROJECT / "examples/credit-request"


@pytest.fixture
def bank(site):
    site.do("plugin", "install", PLUGINS / "credit-request.so")
    return site


def values(xml):
    return [field.text for field in ElementTree.fromstring(xml)]


def test_the_sample_gives_its_values_is_valid_and_writes_back_to_the_same_bytes(bank):
    bank.through(step("SLUICE_BINDING_READ", FirstHeader="mq-md", Binding="credit-request"),
                 step("XPDINTEG_VALIDATE_TRANSFORM_ACTIVITY", XSDLocation=EXAMPLE / "credit-request.xsd"),
                 step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Seen"),
                 step("SLUICE_BINDING_WRITE", Binding="credit-request"))
    assert (EXAMPLE / "request.dat").read_bytes() == credit_message()
    assert bank.results(credit_message()) == [credit_message()]
    [seen] = bank.take_all("Seen")
    assert values(seen["body"]) == ["Smith", "01731972", "76-72-16", "418.28", "GBP"]
    assert seen["headers"]["MQMD.UserIdentifier"] == "CLERK237"


def test_any_amount_is_exact_in_any_form(bank):
    chance = random.Random(7)
    amounts = [(0, 7), (-1, -5), (2**31 - 1, 99), *((chance.randrange(2**31), chance.randrange(100)) for _ in range(7))]
    forms = [Form("FCREDRQ", chance.choice([37, 437, 1208]), chance.choice([273, 546])) for _ in amounts]
    messages = [mqmd(WINDOWS, form) + credit(form, "Müller", *amount) for form, amount in zip(forms, amounts)]
    bank.there_and_back(FirstHeader="mq-md", Binding="credit-request")
    assert bank.results(*messages, mqmd(WINDOWS, WINDOWS) + credit(minor=100), credit_message()[:-1]) == messages
    assert [values(seen["body"])[3] for seen in bank.take_all("Seen")] == [f"{a}.{abs(b):02}" for a, b in amounts]
    assert ["offset 416" in bank.reasons()[0], "offset 420" in bank.reasons()[1]] == [True, True]


def test_the_selector_routes_each_message_to_the_flow_of_its_function(bank):
    bank.configure(queue("Dead"), adapter("SLUICE_SELECTOR_ADAPTER", "Dead", "bank", JndiDestinationKey="Dead",
                                          FirstHeader="mq-md", Selector="dead-letter"))
    for function in ("FCREDRQ", "cancelFCREDRQ", "ReportNoAuthority"):
        bank.flow(function, f"bank/{function}", step("SLUICE_BINDING_READ", Binding="credit-request"),
                  step("XPDINTEG_MESSAGE_WRITE", JndiOutputDestinationKey="Out", Header1=f"ADD::Flow::{function}"))
    for content in (credit_message(2035), credit_message()[:99], credit_message(2053), credit_message(),
                    mqmd(WINDOWS, Form("A/B"))):
        bank.put("Dead", content)
    assert [(one["headers"]["Flow"], values(one["body"])[3]) for one in bank.send()] == [
        ("ReportNoAuthority", "418.28"), ("cancelFCREDRQ", "418.28"), ("FCREDRQ", "418.28")]
    cut_short, no_word = bank.reasons()
    assert "offset 96" in cut_short and '"A/B"' in no_word


def test_decode_takes_a_selector_and_a_body_binding(bank):
    message = bank.decode("mq-md", credit_message(2035), "--body", "credit-request", "--selector", "dead-letter")
    assert (message.findtext("function"), message.findtext("body/*/SortCode")) == ("ReportNoAuthority", "76-72-16")
    assert bank.decode("mq-md", credit_message(2035), "--selector", "body-format").findtext("function") == "FCREDRQ"


def test_input_waits_while_its_binding_is_stopped(bank):
    bank.there_and_back(FirstHeader="mq-md", Binding="credit-request")
    bank.do("plugin", "stop", "credit-request")
    assert (bank.results(credit_message()), bank.reasons()) == ([], [])
    bank.do("plugin", "start", "credit-request")
    assert bank.results() == [credit_message()]
