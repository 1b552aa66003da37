"""Flow tests that stand in for steps, check what steps are given, let time pass, and compare JSON."""
import pytest
from host.structured import say

POST = '<XPDINTEG_HTTP_REQUEST Name="Ship" URL="http://127.0.0.1:1/orders" Method="POST"/>'
ASK = say(Name="Ask")
READ = "<XPDINTEG_MESSAGE_READ/>"
TELL = say()
ORDER = '<message queue="In" text="order"/>'


def write_test(flows, *rounds):
    """Each round is a pair, and begins a line: the first is on line 2."""
    text = "".join(f"\n<given>{given}</given><expect>{expect}</expect>" for given, expect in rounds)
    flows.write("flows/Main.flowtest",
                f'<flow-tests><given><adapter name="Reader"/></given><test name="t">{text}</test></flow-tests>')


def stand_in(*answers, step="Ask"):
    return f'<stand-in step="{step}">{"".join(answers)}</stand-in>'


def reply(answer):
    return f'<reply><headers Text="{answer}"/></reply>'


def said(*texts):
    return "".join(f'<message queue="Said" text="{text}"/>' for text in texts)


def test_each_item_of_a_called_flow_gets_its_answer_wherever_the_host_crashes(flows):
    flows.main('<EachWord Words="a b c"><Call Flow="Ask"/></EachWord>')
    flows.callable("Ask", f"<Try>{ASK}{TELL}<Catch>{say('failed')}</Catch></Try>")
    write_test(flows, (ORDER + stand_in(reply("one"), '<fail kind="failed"/>', '<fail kind="unavailable" count="3"/>',
                                        reply("three"), reply("too many")),
                       said("one", "failed", "three") +
                       '<request step="Ask" text="a"><params To="Said" Text="a"/></request>'
                       '<request step="Ask" count="2"><header name="Text"/><no-param name="File"/></request>'))
    assert "crashes, with stand-ins)" in flows.do("test", "--crash")


def test_time_passes_for_a_try_that_gives_up(flows):
    flows.main(f'<Try GiveUpAfter="2min">{say("first", Name="Ask")}<Catch>{say("second")}</Catch></Try>')
    waits = '<waiting queue="In" reason="no route"/>'
    write_test(flows, (ORDER + stand_in('<fail kind="unavailable" reason="no route"/>'), waits),
               ('<wait for="30s"/>', waits), ('<wait for="90s"/>', said("second")),
               (ORDER + stand_in(), '<request step="Ask"/>'))
    flows.do("test")


def test_a_reply_is_the_body_and_a_post_stays_at_least_once(flows):
    flows.main(READ, POST, '<WriteFile DestinationPath="datatrans/out" DestinationName="a"/>')
    write_test(flows, (ORDER + """<stand-in activity="XPDINTEG_HTTP_REQUEST">
                                  <reply json='{"b": 1, "a": [2]}'/></stand-in>""",
                       """<request step="Ship" text="order"/><file path="datatrans/out/a" json='{"a":[2],"b":1}'/>"""
                       '<request activity="WriteFile">'
                       '<headers ContentType="application/json"/></request>'))
    [result] = flows.ask("test")
    assert (result["guarantee"], result["stand_ins"]) == ("at least once", True)


@pytest.mark.parametrize("answers, expect", [
    (['<fail kind="invalid" reason="no such article"/>', reply("late")], '<parked step="Ask" reason="no such art"/>'),
    (['<fail kind="failed"/>', reply("late")], said("late") + '<request step="Ask"/>'),
])
def test_a_failure_has_the_consequence_of_its_kind(flows, answers, expect):
    flows.main(ASK, TELL)
    write_test(flows, (ORDER + stand_in(*answers), expect))
    flows.do("test")


@pytest.mark.parametrize("given, expect, complaint", [
    (stand_in(step="Aks"), "", ':2: there is no step "Aks" that runs an activity; did you mean "Ask"?'),
    ("<stand-in/>", "", '<stand-in> needs the attribute "step" or "activity"'),
    (stand_in('<fail kind="down"/>'), "", '"down" is none of invalid, failed and unavailable'),
    (stand_in('<reply txt="a"/>'), "", 'did you mean "text"?'),
    ('<wait for="soon"/>', "", 'for: "soon" is not a time'),
    (stand_in(), '<no-request step="Ask" flow="Other"/>', 'there is no step "Ask" in flow "Other"'),
    (stand_in(), '<no-request step="Ask"/>', 'step "Ask" got 2 more than the expected requests, first "a"'),
    (stand_in(), '<request step="Ask" count="3"/>', 'step "Ask" got no request 3'),
    (stand_in(), '<request step="Ask" text="a" count="2"/>', 'request 2 of step "Ask" is "b", and should be "a"'),
    (stand_in(), '<request step="Ask"><params Text="b"/></request>', 'has a param Text that is "a", and should'),
    (stand_in(), '<waiting queue="In"/>', "no input was left waiting"),
])
def test_a_slip_or_a_request_that_differs_fails_the_test(flows, given, expect, complaint):
    flows.main(f'<EachWord Words="a b">{ASK}</EachWord>')
    write_test(flows, (ORDER + given, expect))
    assert complaint in flows.refuse("test")


@pytest.mark.parametrize("found, expected, complaint", [
    ('{"a":"\\u00e4"}&#10;{"c":1,"b":2}&#10;', '{ "a": "ä" }&#10;{"b":2,"c":1}', None),
    ("[1.10]", "[1.1]", 'is "[1.10]", and should be "[1.1]"'),
    ("[123456789012345678901]", "[123456789012345678902]", "and should be"),
    ("[1,2]", "[2,1]", "and should be"),
    ("{", "{}", "and should be JSON"),
    ("{", "{", "what is expected is not JSON"),
])
def test_json_is_compared_by_its_meaning_and_its_digits(flows, found, expected, complaint):
    write_test(flows, (f"<message queue='Said' text='{found}'/>",
                       f"<message queue='Said' compare='json'>{expected}</message>"))
    done = flows.attempt("test")
    assert complaint in done.said if complaint else done.returncode == 0, done.said


def test_a_called_flow_is_found_beside_its_caller_and_its_faults_are_shown(flows):
    flows.write("drafts/A.flow", '<Process Name="A" Trigger="in"><Call Flow="B"/></Process>')
    flows.write("drafts/other.flow", f'<Process Name="B">{say("b")}<Call Flow="C"/></Process>')
    flows.write("drafts/A.flowtest", f'<flow-tests><test name="t"><given><adapter name="Reader"/>{ORDER}</given>'
                                     f'<expect>{said("b", "c")}</expect></test></flow-tests>')
    flows.callable("C", say("c"))
    flows.do("test", flows.path / "drafts")
    flows.callable("C", say(Txt="c"))
    assert 'flows/C.flow:2: step "TEST_SAY": unknown parameter "Txt"' in flows.refuse("test", flows.path / "drafts")


def test_an_input_needs_no_adapter_and_what_a_step_computes_and_passes_on_is_checked(flows):
    flows.main('<Read Format="json"/>', '<ForEach In="body.lines">', "<Map>return { total = body.price * 3 }</Map>",
               '<Show Url="http://127.0.0.1:1/{{header.Shop}}" Value.total="body.total">{{body.total}}</Show>',
               "</ForEach>")
    given = """<input topic="in" json='{"lines": [{"price": 1.10}]}'><headers Shop="a b"/></input>"""
    expect = ("""<result step="Map" json='{"total": 3.30}'/>"""
              '<request step="Show"><params Url="http://127.0.0.1:1/a%20b" Text="3.30" Value.total="3.30"/></request>')
    write_test(flows, (given + stand_in(step="Show"), expect))
    flows.do("test")
    write_test(flows, (given + stand_in(step="Show"), expect.replace("3.30}", "3.31}")))
    assert 'result 1 of step "Map" is "{"total":3.30}"' in flows.refuse("test")


def test_time_passes_for_a_group_and_a_key_and_each_group_is_a_request_of_its_own(flows):
    flows.main("<Read/>", '<Unique Key="{{header.Id}}" For="7d"/>',
               f'<Batch Count="2" Every="1min" Join="lines">{ASK}{TELL}</Batch>')

    def orders(ids):
        return "".join(f'<message queue="In" text="{one}"><headers Id="{one}"/></message>' for one in ids)

    write_test(flows, (stand_in(reply(1), reply(2), reply(3)) + orders("abcdea"),
                       '<request step="Ask" contains="b"/><request step="Ask" contains="d"/>' + said(1, 2)),
               ('<wait for="1min"/>', '<request step="Ask" contains="e"/>' + said(3)),
               ('<wait for="7d"/>' + orders("ab"), '<request step="Ask" contains="a"/>' + said(3)))
    flows.do("test")
