"""Short steps, Choice, Call, and a third party's steps that hold steps."""
import pytest
from harness import wait_for
from host.structured import fail, say

LONG_SAY = '<XPDintegActivity Name="Long" ActivityName="TEST_SAY" To="Said" Text="long"/>'


def test_an_attribute_outranks_a_header_in_a_short_step_only(flows):
    flows.main(say("short"), LONG_SAY, say())
    assert flows.outcome(Text="sent") == ["short", "sent", "sent"]


def test_steps_without_a_name_are_called_after_their_element(flows):
    flows.main(say(), "<Repeat>", say(), say(Name="TEST_SAY 2"), "</Repeat>")
    first, second = flows.ask("flow", "show", "Main")["steps"]
    assert [step["name"] for step in (first, second, *second["steps"])] == [
        "TEST_SAY", "Repeat", "TEST_SAY 3", "TEST_SAY 2"]


def test_a_short_step_that_takes_a_file_takes_a_message(flows):
    flows.main('<XPDintegActivity Name="Read" ActivityName="XPDINTEG_MESSAGE_READ"/>',
               '<XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM DestinationPath="datatrans/out" DestinationName="a"/>')
    flows.outcome("text", DestinationName="b")
    assert flows.delivered() == {"a": b"text"}


@pytest.mark.parametrize("lines, fault", [
    (["<Repaet/>"], ':2: unknown element "Repaet": no active plugin provides it; did you mean "Repeat"?'),
    (["<Repeat/>"], ':2: step "Repeat": it needs steps inside it'),
    (["<Finish>", "<Finish/>", "</Finish>"], ':3: step "Finish": it cannot hold steps'),
    (["<Finish>", "now", "</Finish>"], ':3: step "Finish": stray text "now"'),
    (["<Choice>", "<Finish/>", "</Choice>"], ":3: <Finish> must stand inside a <Case>"),
    (["<Choice/>"], ":2: <Choice> needs a <Case>"),
    (['<Case Test="true"/>'], ":2: <Case> must stand directly inside a <Choice>"),
    (["<Choice>", "<Otherwise/>", '<Case Test="true"/>', "</Choice>"], ":3: <Otherwise> must come last"),
    (["<Choice>", "<Case/>", "</Choice>"], ':3: <Case> needs the attribute "Test"'),
    (["<Choice>", '<Case Test="1 +"/>', "</Choice>"], ':3: step "Case": Test: '),
    (["<Choice>", '<Case Test="{{false}}"/>', "</Choice>"], ':3: step "Case": Test is an expression already'),
    (["<Try>", "<Finish/>", "</Try>"], ":2: <Try> needs a <Catch>"),
    (["<Try>", "<Catch/>", "<Finish/>", "</Try>"], ":3: <Catch> must stand inside a <Try>, as the last"),
    (['<Try GiveUpAfter="soon"><Catch/></Try>'], ':2: step "Try": GiveUpAfter: "soon" is not a time'),
    (['<Try GiveUpAftr="1s"><Catch/></Try>'], 'did you mean "GiveUpAfter"?'),
    (["<Repeat>", '<Finish Name="A"/>', "</Repeat>", '<Finish Name="a"/>'], ":5: the step at line 3 is already called"),
    (["<Try><Catch>", say(Txt="x"), "</Catch></Try>"], ':3: step "TEST_SAY": unknown parameter "Txt"'),
    (['<XPDintegActivity Name="A" ActivityName="Finish"/>'], '"Finish" is a short name'),
    (['<Call Flow="Mian"/>'], ':2: step "Call": there is no flow "Mian"; did you mean "Main"?'),
    (['<Call Flow="Main"/>'], "the calls go round in a cycle: Main > Main"),
])
def test_check_names_the_line_of_a_mistake(flows, lines, fault):
    flows.main(*lines)
    assert fault in flows.refuse("check")


def test_the_first_case_that_holds_is_taken(flows):
    flows.main("<Choice>", f"<Case Test=\"header.N == 'a'\">{say('first')}</Case>",
               f'<Case Test="header.N">{say("second")}</Case>', f"<Otherwise>{say('other')}</Otherwise>", "</Choice>",
               say("after"))
    assert [flows.outcome(**headers) for headers in ({"N": "a"}, {"N": "b"}, {})] == [
        ["first", "after"], ["second", "after"], ["other", "after"]]


def test_input_for_which_no_case_holds_is_invalid(flows):
    flows.main(say("undone"), "<Choice>", '<Case Test="false"/>', "</Choice>")
    assert flows.outcome() == []
    assert flows.parked() == ["flows/Main.flow:3: no Case holds, and there is no Otherwise"]


WRITE = '<XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM DestinationPath="datatrans/out"/>'
READ = "<XPDINTEG_MESSAGE_READ/>"


@pytest.mark.parametrize("lines, is_sound", [
    (['<Choice><Case Test="true">', READ, "</Case></Choice>", WRITE], True),
    (['<Choice><Case Test="true">', READ, "</Case><Otherwise>", WRITE, "</Otherwise></Choice>"], False),
    (["<Try>", READ, "<Catch>", WRITE, "</Catch></Try>"], False),
    ([READ, "<Try><Finish/><Catch>", WRITE, "</Catch></Try>"], True),
    (['<EachWord Words="a">', WRITE, "</EachWord>"], True),
    (['<EachWord Words="a"><Finish/></EachWord>', WRITE], False),
    (["<Repeat>", READ, "</Repeat>", WRITE], True),
    (['<Call Flow="Write"/>'], False),
    ([READ, '<Call Flow="Write"/>'], True),
])
def test_check_follows_kinds_through_every_branch_and_call(flows, lines, is_sound):
    flows.main(*lines)
    flows.callable("Write", WRITE)
    done = flows.attempt("check")
    assert (done.returncode == 0) == is_sound, done.said
    assert is_sound or "flows/Main.flow:" in done.said and " takes " in done.said


def test_the_guarantee_is_that_of_the_weakest_step_in_reach(flows):
    flows.main('<Try><Finish/><Catch><Call Flow="Tell"/></Catch></Try>')
    flows.callable("Tell", '<Repeat><TEST_POST Topic="a/b"/></Repeat>')
    shown = flows.ask("flow", "show", "Main")
    assert (shown["guarantee"], shown["because"]) == ("at least once", 'step "TEST_POST" in flow "Tell"')


def test_a_called_flow_works_on_the_callers_headers_and_can_end_itself(flows):
    flows.main('<Call Flow="Inner"/>', '<Call Flow="inner"/>', say("count {{header.Count}}"))
    flows.callable("Inner", "<TEST_COUNT/>", "<Finish/>", say("never"))
    assert flows.outcome() == ["count 2"]


def test_a_failure_in_a_called_flow_undoes_the_caller_and_names_its_own_place(flows):
    flows.main(say("undone"), '<Call Flow="Inner"/>')
    flows.callable("Inner", say("undone too"), fail(Name="Bad"))
    assert flows.outcome() == []
    [entry] = flows.ask("errors", "list")
    assert (entry["flow"], entry["step"], entry["reason"]) == ("Inner", "Bad", "flows/Inner.flow:3: trouble on purpose")


def test_a_cycle_and_a_flow_with_a_trigger_cannot_be_called(flows):
    flows.main('<Call Flow="A"/>')
    flows.callable("A", '<Call Flow="B"/>')
    flows.callable("B", '<Repeat><Call Flow="A"/></Repeat>')
    flows.callable("C", '<Call Flow="Main"/>')
    said = flows.refuse("check")
    assert "cycle: A > B > A" in said and 'flow "Main" has a Trigger' in said


def test_calls_go_16_deep(flows):
    flows.main('<Call Flow="F1"/>')
    for number in range(1, 16):
        flows.callable(f"F{number}", f'<Call Flow="F{number + 1}"/>')
    flows.callable("F16", say("deep"))
    assert flows.outcome() == ["deep"]
    flows.callable("F16", '<Call Flow="F17"/>')
    flows.callable("F17", say("deeper"))
    assert "calls go more than 16 deep" in flows.refuse("check")


def test_a_flow_that_nothing_calls_gets_a_warning(flows):
    flows.main(say())
    flows.callable("Forgotten", say())
    assert 'flow "Forgotten" never runs' in flows.attempt("check").said


def test_a_caller_follows_the_edits_and_pauses_of_the_flow_that_it_calls(flows):
    def after(change):
        change()
        flows.put("In", "")
        wait_for(lambda: flows.depth("Said"))
        return flows.said()

    def edit(step, is_in_force):
        flows.callable("Inner", step)
        wait_for(lambda: is_in_force(flows.ask("flow", "show", "Inner")))

    flows.main('<Call Flow="Inner"/>')
    flows.callable("Inner", say("one"))
    with flows.running():
        assert after(lambda: edit(say("two"), lambda shown: "two" in str(shown))) == ["two"]
        # This edit makes a cycle, so the last good version stays.
        assert after(lambda: edit('<Call Flow="Main"/>', lambda shown: shown["last_good"])) == ["two"]
        flows.do("flow", "pause", "Inner")
        flows.put("In", "")
        wait_for(lambda: 'flow \\"Inner\\" is paused' in flows.attempt("status", "--json").said)
        assert flows.depth("Said") == 0
        flows.do("flow", "resume", "Inner")
        wait_for(lambda: flows.depth("Said"))


def test_input_waits_while_a_flow_that_it_would_call_is_broken(flows):
    flows.main(say("undone"), '<Call Flow="Inner"/>')
    flows.callable("Inner", say(Txt="x"))
    assert (flows.outcome(), flows.depth("In"), flows.parked()) == ([], 1, [])


def test_a_draft_that_would_break_a_caller_is_refused(flows, tmp_path):
    flows.main('<Call Flow="Inner"/>')
    flows.callable("Inner", say())
    (tmp_path / "draft").write_text('<Process Name="Renamed"><Finish/></Process>')
    assert 'there is no flow "Inner"' in flows.refuse("draft", "save", "flows/Inner.flow", tmp_path / "draft")


def test_held_steps_change_the_runs_own_headers_but_not_those_around_an_item(flows):
    flows.main('<Repeat Times="3"><TEST_COUNT/></Repeat>', '<EachWord Words="a b"><TEST_COUNT/>', say(), "</EachWord>",
               say("{{header.Count}} {{header.Results}}"))
    assert flows.outcome() == ["a", "b", "3 1=a 2=b "]


def test_a_step_that_finishes_ends_only_its_item(flows):
    flows.main('<EachWord Words="a b c"><Finish When="(Text=b)"/>', say(), "</EachWord>", say("{{header.Results}}"))
    assert flows.outcome() == ["a", "c", "1=a 2=finished 3=c "]


def test_the_items_of_an_input_take_effect_together_and_a_fault_names_its_item(flows):
    flows.main('<EachWord Words="x y"><EachWord Words="a b">', say(), fail(When="(Text=b)"), "</EachWord></EachWord>")
    assert flows.outcome() == []
    assert flows.parked() == ["flows/Main.flow:4: item 1, item 2: trouble on purpose"]


@pytest.mark.parametrize("words", ["a b c", "a c b"])
def test_a_holder_goes_on_after_a_failure_only_if_it_has_undone_that(flows, words):
    for way, said in (("undo", ["a", "c"]), ("ignore", [])):
        flows.main(f'<EachWord Words="{words}" OnFailure="{way}">', say(), fail(When="(Text=b)"), "</EachWord>")
        assert flows.outcome() == said
    assert len(flows.parked()) == 1


def test_a_timeout_covers_all_that_a_step_holds(flows):
    flows.main('<Repeat Times="2000000000" Timeout="200ms"><TEST_COUNT/></Repeat>')
    flows.configure('<component name="host"><param name="MaxAttempts" value="1"/></component>')
    flows.outcome()
    assert 'step "Repeat" took longer than its Timeout, 0.2 s' in flows.parked()[0]


def test_the_host_can_stop_among_the_items_of_a_step(flows):
    flows.main('<Repeat Times="2000000000"><Try>', flows.endpoint("a"), "<Catch/></Try></Repeat>")
    flows.put("In", "")
    with flows.running():
        wait_for((flows.path / "begun").exists)
    assert (flows.depth("In"), flows.parked()) == (1, [])


def test_the_statistics_count_each_run_of_a_nested_step(flows):
    flows.main('<EachWord Words="a b c"><Try>', fail(When="(Text=b)"), '<Call Flow="Inner"/><Catch/></Try></EachWord>')
    flows.callable("Inner", say())
    with flows.running():
        flows.put("In", "")
        wait_for(lambda: flows.ask("stats")["flows"][1]["runs"])
        inner, main = flows.ask("stats")["flows"]
    assert [(step["name"], step["runs"], step["failures"]) for step in main["steps"]] == [
        ("EachWord", 1, 0), ("Try", 3, 0), ("TEST_FAIL", 1, 1), ("Call", 2, 0), ("Catch", 1, 0)]
    assert (main["runs"], inner["runs"], inner["steps"][0]["runs"]) == (1, 2, 2)


@pytest.mark.parametrize("text", ["if a < b then end", "if a <= b then end", "a <> b", "if a <3 and b > 1 then end"])
def test_a_bare_less_than_sign_is_named_at_its_line(flows, text):
    flows.main("<!-- it's < that -->", '<Read When="(A<=1)"/>', "<Map><![CDATA[x = 1 < 2]]>", text, "</Map>")
    assert "Main.flow:5: not well-formed XML: in a text, write &lt; for <" in flows.refuse("check")


def test_a_less_than_sign_in_its_place_is_not_blamed_for_another_fault(flows):
    flows.main("<!-- it's < that -->", '<Read When="(A<=1)"/>', "<Map><![CDATA[x = 1 < 2]]></Mop>")
    assert "closed by another's end tag" in flows.refuse("check")


def test_check_explains_why_a_catch_lacks_what_its_try_has_read(flows):
    flows.main('<Try><Read/><Catch><Put Queue="Said"/></Catch></Try>')
    assert "the Catch begins as its Try did, with an event; read the input first" in flows.refuse("check")


def test_check_says_that_rows_need_a_format_to_be_sent(flows):
    flows.main("<Sql>SELECT 1</Sql>", '<Put Queue="Said"/>')
    assert "gives rows; convert the rows to a format first" in flows.refuse("check")
