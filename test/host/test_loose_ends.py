"""`sluice check` names what has no effect, and follows kinds through every step."""
import pytest
from harness import PROJECT, adapter, fixture_library, params, queue, step
from host.steps import ASSEMBLE, ENQUEUE, READ, WRITE

REFERENCE = step("ReadDataFromResourceReferenceActivity")
SHOW = step("XPDINTEG_OBJECT_TO_STRING_ACTIVITY")
TO_TEXT = {**SHOW, "OutputObject": "String"}
TO_CSV = step("SLUICE_BINDING_WRITE", Binding="csv")
SERIALIZE = step("XPDINTEG_DB_SERIALIZATION")


def warnings(home):
    return [f"{one['file']}:{one['line']}: {one['message']}" for one in home.ask("check")["warnings"]]


def folder(**values):
    return adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "In", "shop/sales", SourcePath="datatrans/in", **values)


@pytest.mark.parametrize("extra, steps, ending", [
    ("Nightly", [READ, WRITE], '"Nightly"'),
    ("DestinatonName", [READ, WRITE], 'did you mean "DestinationName"?'),
    ("FtpServer", [READ, WRITE], '"FtpServer"'),
    ("Till", [READ, {**WRITE, "NameTemplate": "<SourceName>-untill"}], '"Till"'),
    ("NameTemplate", [READ, {**WRITE, "NameTemplate": "a"}], '"NameTemplate"'),
    ("FtpPassword", [READ, WRITE], '"FtpPassword"'),
])
def test_an_extra_that_nothing_reads_is_named(home, extra, steps, ending):
    home.configure(queue("TransferQ"), folder(**{extra: "x"}))
    home.flow("Sales", "shop/sales", *steps)
    home.flow("Other", "other", READ, ENQUEUE, step("XPDINTEG_FILE_WRITE_TO_FTP", FtpServer="127.0.0.1"))
    [warning] = warnings(home)
    assert warning.startswith('etc/sluice.xml:3: adapter "In": nothing reads') and warning.endswith(ending)


@pytest.mark.parametrize("extra, steps, condition", [
    ("DestinationName", [READ, WRITE], {}),
    ("NameTemplate", [READ, WRITE], {}),
    ("ResourceType", [READ, WRITE], {}),
    ("Till", [READ, ENQUEUE], {}),
    ("Till", [READ, {**WRITE, "NameTemplate": "<till>.csv"}], {}),
    ("Till", [READ, {**WRITE, "When": "(Till=7)"}], {}),
    ("Till", [READ, WRITE], {"When": "(Till=7)"}),
    ("Shop", [READ, WRITE], {}),
], ids=["parameter", "locked", "host", "passed on", "template", "step's condition", "flow's condition", "mapping"])
def test_an_extra_that_a_flow_reads_is_not(home, extra, steps, condition):
    home.configure(queue("TransferQ"), folder(**{extra: "x"}),
                   f'<resource-mapping type="M">{params(NameTemplate="<Shop>")}</resource-mapping>')
    home.flow("Sales", "shop/*", *steps, **condition)
    assert warnings(home) == []


def test_a_third_partys_step_reads_what_it_declares_or_else_anything(home):
    home.configure(folder(Till=7, Lane=1))
    for name, unread in (("tenant", ['"Lane"']), ("elder", [])):
        home.do("plugin", "install", fixture_library(name))
        home.flow("Sales", "shop/sales", READ, step(f"{name}_NOTE"))
        assert [one.split()[-1] for one in warnings(home)] == unread


def test_an_adapter_that_raises_no_trigger_has_no_use_for_extras(home):
    home.configure(queue("TransferQ"), adapter("SLUICE_EVENTS_TO_QUEUE", "Told", EventTopics="a", Queue="TransferQ",
                                               EventBacklog=5, Severity="high"))
    home.flow("All", "*", READ, ENQUEUE)
    assert [one.split()[-1] for one in warnings(home)] == ['"Severity"']


@pytest.mark.parametrize("trigger, cause", [
    ("sluice/log/WARNING", "log events trigger no flows"),
    ("sluice/log/*", "log events trigger no flows"),
    ("sluice/run/FAILED", "sluice/run/PARKED"),
    ("sluice/config/updated", 'the topic is "sluice/config/UPDATED"'),
    ("Shop/*", 'the topic is "shop/sales"'),
    ("sluice/import/REJECTD", 'did you mean "sluice/import/REJECTED"?'),
])
def test_a_trigger_that_never_fires_is_named(home, trigger, cause):
    home.configure(folder())
    home.flow("Sales", f"shop/sales, {trigger}", SHOW)
    [warning] = warnings(home)
    assert warning.startswith(f"flows/Sales.flow:1: the trigger {trigger} never fires") and cause in warning


def test_a_trigger_that_can_fire_is_not(home):
    home.do("plugin", "install", fixture_library("tenant"))
    home.configure(folder())
    home.flow("Sales", "shop/sales, shop/sales2, by/hand, *, sluice/*, sluice/run/*, sluice/run/AUDITED, "
              "sluice/transaction/REPORTED, sluice/config/REVERTED, sluice/log/own",
              step("XPDINTEG_CREATE_EVENT_ADMIN_EVENT", EventTopic="sluice/log/own", When="(First=yes)"))
    assert warnings(home) == []


@pytest.mark.parametrize("steps, cause", [
    ([REFERENCE, SERIALIZE], 'takes rows or text, but "Step1" gives a file'),
    ([READ, SHOW, SERIALIZE], 'takes rows or text, but "Step2" gives a file'),
    ([SHOW, WRITE], '"Step1" gives an event'),
    ([READ, TO_TEXT, ASSEMBLE], '"Step2" gives text'),
    ([READ, TO_CSV, ASSEMBLE], '"Step2" gives a file'),
    ([TO_CSV, ASSEMBLE], '"Step1" gives a file'),
])
def test_kinds_are_followed_through_steps_that_can_give_several(home, steps, cause):
    home.configure(folder())
    home.flow("Sales", "shop/sales", *steps)
    [fault] = home.refuse("check").splitlines()
    assert fault.startswith(f"flows/Sales.flow:{len(steps) + 1}: ") and cause in fault


def test_a_flow_that_another_kind_of_input_can_reach_is_no_fault(home):
    home.configure(folder())
    home.flow("Sales", "shop/sales, by/hand", REFERENCE, SERIALIZE)
    assert home.ask("check")["faults"] == []


@pytest.mark.parametrize("more, start", [([], b"<"), ([TO_CSV], b"a\r\n1")])
def test_a_step_that_takes_a_file_takes_a_text(home, more, start):
    home.do("db", "run", stdin="CREATE TABLE t (v)")
    home.flow("Report", "report", step("XPDINTEG_DB_READ", SQL="SELECT 1 AS a"), SERIALIZE, *more,
              {**WRITE, "DestinationName": "report"})
    home.do("event", "post", "report")
    home.run()
    assert home.delivered()["report"].startswith(start)


def test_the_default_home_has_no_loose_ends(home):
    assert warnings(home.default()) == []


@pytest.mark.parametrize("example", ["relay", "shop"])
def test_the_examples_have_no_loose_ends(home, example):
    source = PROJECT / "examples" / example
    for file in (*source.glob("etc/*"), *source.glob("flows/*")):
        home.write(file.relative_to(source), file.read_text())
    said = home.attempt("check").said
    assert "exactly once" in said and "nothing reads" not in said and "never fires" not in said
