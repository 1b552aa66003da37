import random
from pathlib import Path

import pytest
from folder_site import PUT, WRITE, FolderSite
from harness import adapter, params, queue

LARGE = random.Random(5).randbytes(3_000_000)


@pytest.fixture
def site(home):
    home.configure(f'<component name="scripts">{params(EnableScriptExecution="TRUE")}</component>')
    return FolderSite(home)


def through(site, text, attributes="", after=WRITE, **options):
    site.write("scripts/filter", "#!/bin/sh\n" + text)
    (site.path / "scripts/filter").chmod(0o755)
    return site.steps(f'<Exec Script="filter" {attributes}/>', after, **options)


@pytest.mark.parametrize("text, wanted", [
    ("cat", LARGE),
    ("tee /dev/stderr", LARGE),
    ("head -c 1000000 /dev/zero; cat /dev/stdin", bytes(1_000_000) + LARGE),
    ("exec >&-; cat >/dev/null", b""),
    ("(sleep 0.2; printf late) & cat", LARGE),
], ids=range(5))
def test_a_body_larger_than_any_pipe_passes_whatever_the_script_does_first(site, text, wanted):
    got = through(site, text).feed({"a": LARGE}).written()["a"]
    assert got.replace(b"late", b"", 1) == wanted and (b"late" in got) == ("late" in text)


def test_an_empty_body_ends_the_input(site):
    assert through(site, "wc -c").feed({"a": b""}).written() == {"a": b"0\n"}


def test_a_script_may_stop_reading_and_the_history_says_so(site):
    assert through(site, "dd bs=5 count=1 2>/dev/null").feed({"a": LARGE}).written() == {"a": LARGE[:5]}
    assert "it read 5 of 3000000 bytes" in site.do("history", "--json")


def test_a_failure_parks_the_input_with_the_end_of_standard_error(site):
    through(site, "echo partial; head -c 500000 /dev/zero | tr '\\0' x >&2; echo ' no such till' >&2; exit 3")
    site.refuses({"a": (LARGE, "filter exited with 3: xxx")})
    assert site.reasons()["a"].endswith("no such till") and len(site.reasons()["a"]) < 1100


def test_the_body_is_not_quoted_in_a_reason(site):
    through(site, "cat; kill -9 $$").refuses({"a": (b"CANARY", "killed by signal 9")})
    assert "CANARY" not in site.reasons()["a"]


def test_a_flow_may_go_on_after_a_failure(site):
    through(site, 'echo "$1|$2"; exit 1', 'FailOnError="FALSE" Arguments="a \'b $c\'"', PUT).feed({"a": b""})
    (message,) = site.messages()
    assert (message["headers"]["ExitCode"], message["body"]) == (1, b"a|b $c\n")


@pytest.mark.parametrize("limit", ["ScriptTimeout", "Timeout"])
def test_a_child_that_is_left_is_killed_at_the_deadline_and_the_script_is_not_run_again(site, limit):
    through(site, "setsid sleep 600 & echo $! >> pid; cat", f'{limit}="1500ms"').refuses({"a": (b"x", "deadline")})
    assert not Path("/proc", str(int((site.path / "pid").read_text()))).exists()


def test_endless_output_is_ended(site):
    through(site, "yes", 'MaxOutput="100000"').refuses({"a": (b"", "longer than MaxOutput")})


def test_headers_are_variables_under_a_prefix_and_choose_nothing(site):
    site.configure(queue("In"), adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "file", JndiDestinationKey="In"))
    through(site, 'echo "$#"; env', after=PUT)
    site.put("In", "", **{"PATH": "/evil", "LD_PRELOAD": "/evil.so", "Shop-Id": "forged", "Shop_Id": "7 $(id)",
                          "Till.No": "2", "ApiToken": "CANARY", "ScriptArguments": "x", "Arguments": "x",
                          "Script": "y", "Authorization": "CANARY"})
    site.run()
    count, *lines = site.messages()[0]["body"].decode().splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    assert count == "0" and variables["PATH"] != "/evil" and "LD_PRELOAD" not in variables
    assert "CANARY" not in variables.values()
    assert [variables[f"SLUICE_HEADER_{name}"] for name in ("PATH", "SHOP_ID", "TILL_NO")] == ["/evil", "7 $(id)", "2"]


def test_a_script_can_tell_the_items_of_one_input_apart(site):
    through(site, 'echo "$SLUICE_ITEM $(cat)"')
    site.steps(f'<ForEach><Exec Script="filter"/>{PUT}</ForEach>', read='<Read Format="json"/>').feed({"a": b"[7, 8]"})
    assert [message["body"] for message in site.messages()] == [b"1 7\n", b"2 8\n"]


@pytest.mark.parametrize("attributes, wanted", [("", None), ('Format="jsonl"', "application/x-ndjson")])
def test_the_content_type_is_that_of_the_output(site, attributes, wanted):
    through(site, "cat", attributes, PUT, read='<Read Format="json"/>').feed({"a": b"1"})
    assert site.messages()[0]["headers"].get("ContentType") == wanted


def test_the_rules_for_scripts_apply(site):
    site.steps('<Exec Script="/bin/cat"/>', WRITE).refuses({"a": (b"x", "lies outside the ScriptFolders")})
    assert "at least once" in through(site, "cat").do("check")
    site.edit("etc/sluice.xml", "TRUE", "FALSE")
    assert "Exec cannot run filter yet" in site.attempt("check").said
    site.refuses({"b": (b"x", "has not set EnableScriptExecution")})
