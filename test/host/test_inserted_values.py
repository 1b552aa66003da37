"""{{...}} in short steps, and parameters that are expressions."""
import pytest
from host.structured import say


def shown(flows, step, **headers):
    flows.main(step)
    flows.put("In", "", **headers)
    flows.attempt("run", "--until-idle")
    return flows.take_all("Said")


@pytest.mark.parametrize("written, result", [
    ("<{{header.A}}-{{ 1 + 1 }}>", "<{{1}}-2>"),
    ("{{'{{'}}x}}", "{{x}}"),
    ("{{'}}' .. #({{1}})}}", "}}1"),
    ("${env:BRACES} {{header.A}}", "{{secret}} {{1}}"),
    ("${env:BRACES}", "{{secret}}"),
])
def test_only_what_the_flow_itself_writes_is_an_expression(flows, monkeypatch, written, result):
    monkeypatch.setenv("BRACES", "{{secret}}")
    flows.main(say(written))
    assert flows.outcome(A="{{1}}") == [result]


def test_a_long_step_has_no_expressions(flows):
    flows.main('<XPDintegActivity Name="Long" ActivityName="TEST_SAY" To="Said" Text="{{1}}"/>')
    assert flows.outcome() == ["{{1}}"]


def test_an_elements_text_and_whole_expressions_are_computed_in_each_run(flows):
    [message] = shown(flows, '<Show Value.List="{header.A, 2}" Value.Gone="header.B">\nDear {{header.A}}\n</Show>',
                      A="Ann")
    assert (message["body"], message["headers"]["List"], message["headers"]["Gone"]) == (
        b"Dear Ann", '["Ann",2]', "none")


def test_what_is_inserted_in_a_url_is_encoded(flows):
    [message] = shown(flows, '<Show Url="https://example.com/a/{{header.A}}?b={{header.A}}"/>', A="../x y&z=#")
    assert message["headers"]["Url"] == "https://example.com/a/..%2Fx%20y%26z%3D%23?b=..%2Fx%20y%26z%3D%23"


@pytest.mark.parametrize("step, value, reason", [
    (say("{{header.Missing}}"), "", "Text: "),
    (say(Number="{{header.A}}"), "10", 'Number: "10" is not between 0 and 9'),
    ('<TEST_SAY To="{{header.A}}"/>', "Nowhere", "Nowhere"),
    ("<TEST_SAY To=\"{{''}}\"/>", "", "is empty"),
    ('<Show File="{{header.A}}"/>', "/etc/passwd", "lies outside the folders"),
    ('<Show File="datatrans/out/{{header.A}}"/>', "../in/a", "would lead out of the folder"),
    ('<Show File="datatrans/out/.{{header.A}}/in"/>', ".", "would lead out of the folder"),
    ('<Show Url="https://example.com/a/{{header.A}}/b"/>', "..", "would lead to another path"),
])
def test_a_bad_result_parks_the_input_with_the_line(flows, step, value, reason):
    assert shown(flows, step, A=value) == []
    [parked] = flows.parked()
    assert parked.startswith("flows/Main.flow:2: ") and reason in parked


@pytest.mark.parametrize("step, fault", [
    (say(Fixed="{{header.A}}"), "Fixed takes no {{...}}"),
    (say(Phrase="{{header.A}}"), "Phrase takes no {{...}}"),
    (say("{{header.A"), "{{ is never closed"),
    (say("{{}}"), "the expression is empty"),
    (say("{{1 +}}"), "Text: {{1 +}}: "),
    ('<Show Url="https://{{header.A}}/a"/>', "only behind the server"),
    ('<Show Url="https://example.com{{header.A}}"/>', "only behind the server"),
    ('<Show Text="a">b</Show>', "a second time"),
])
def test_check_refuses(flows, step, fault):
    flows.main(step)
    said = flows.refuse("check")
    assert "flows/Main.flow:2: " in said and fault in said


def test_input_waits_while_no_plugin_provides_a_language(flows):
    flows.main(say("{{1}}"))
    flows.do("plugin", "stop", "lua")
    assert (flows.outcome(), flows.parked(), flows.ask("flow", "show", "Main")["state"]) == ([], [], "waiting")
    flows.do("plugin", "start", "lua")
    flows.run()
    assert flows.said() == ["1"]
