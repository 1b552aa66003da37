"""Plugins in Python, as their authors and operators meet them."""
import ctypes
import importlib
import json
import os
import random
import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import PROJECT, adapter, params, queue, wait_for
from isolated_site import parked, pass_through, process_of, python_plugin, send
from probes import plugin


def install(home, code, **options):
    return home.do("plugin", "install", python_plugin(home.path / "acme", code, **options))


def outcome(home, step, body=""):
    pass_through(home, step)
    send(home, a=body)
    home.attempt("run", "--until-idle")
    return home.delivered().get("a") if not parked(home) else parked(home)["a"]


@pytest.fixture
def project(home, tmp_path):
    home.do("plugin", "new", "price-check", tmp_path / "price-check", "--language", "python")
    return tmp_path / "price-check"


def test_a_new_project_passes_its_test_and_its_type_check_and_installs_as_it_stands(home, project):
    assert "exactly once through" in home.do("test", "--crash", "--plugin", project, project)
    assert "is sound" in home.do("plugin", "verify", project)
    checked = subprocess.run([sys.executable, "-m", "mypy", "--strict", "plugin.py"], cwd=project, capture_output=True)
    assert checked.returncode == 0 or b"No module named mypy" in checked.stderr, checked.stdout
    assert "price-check 0.1.0 is ACTIVE" in home.do("plugin", "install", project)
    assert plugin(home, "price-check")["isolated"]
    assert "The line to append." in home.do("activity", "show", "PRICE_CHECK_APPEND_LINE")
    assert "always runs isolated" in home.refuse("plugin", "unisolate", "price-check")
    os.utime(project / "plugin.py", (0, 0))
    home.do("plugin", "update", project)
    assert not home.ask("plugin", "show", "price-check")["can_roll_back"]


def test_a_packed_plugin_is_signed_and_comes_in_a_feature_without_what_lay_beside_it(home, project, tmp_path):
    home.do("plugin", "keygen", project / "office.key")
    for name in ("site/etc/sluice.xml", ".git/config", "venv/pyvenv.cfg", "__pycache__/x.pyc", "old.pyz"):
        home.write(project / name, "left out")
    feature = tmp_path / "pricing+1"
    home.write(feature / "site.xml", '<site><feature id="pricing" version="1"><plugin url="p.pyz"/></feature></site>')
    home.do("plugin", "pack", project, "--output", feature / "p.pyz")
    assert b"left out" not in b"".join(map((packed := zipfile.ZipFile(feature / "p.pyz")).read, packed.namelist()))
    assert "office.key" not in packed.namelist()
    home.configure(f'<component name="bundle-control">'
                   f'{params(TrustedKey1=(project / "office.key.pub").read_text().strip())}</component>')
    home.refuse("plugin", "check-signature", feature / "p.pyz")
    home.do("plugin", "sign", feature / "p.pyz", "--key", project / "office.key")
    home.do("plugin", "check-signature", feature / "p.pyz")
    home.do("feature", "install", feature)
    assert plugin(home, "price-check")["state"] == "ACTIVE"


DECLARED = '''
    import dataclasses, decimal, enum
    from datetime import timedelta
    from pathlib import Path
    from typing import Annotated, Literal

    class Size(enum.Enum):
        SMALL = 1
        LARGE = 2

    @plugin.activity(short_name="Show", takes=sluice.Kind.FILE)
    @dataclasses.dataclass
    class ShowValues:
        """Shows what it
        was given.

        Args:
            most_items: How many,
                at the most.

        More about it.
        """
        most_items: Annotated[int, sluice.Range(1, 9)]
        till: Annotated[str, sluice.OPEN] = "none"
        fixed: str = "fixed"
        price: decimal.Decimal = decimal.Decimal("1.10")
        wait: timedelta = timedelta(seconds=2)
        size: Size = Size.SMALL
        way: Literal["up", "down"] = "up"
        strict: bool = False
        token: sluice.Secret | None = None
        to: sluice.Queue | None = None
        file: Path | None = None
        column: list[str] = dataclasses.field(default_factory=list)
        rate: dict[str, float] = dataclasses.field(default_factory=dict)

        def run(self, run: sluice.Run) -> None:
            run.body.assign(" ".join(map(str, dataclasses.astuple(self))))
'''


def test_annotations_and_the_docstring_make_the_declaration(home):
    install(home, DECLARED)
    shown = home.ask("activity", "show", "ACME_SHOW_VALUES")
    assert (shown["summary"], shown["details"]) == ("Shows what it was given.", "More about it.")
    assert "How many, at the most." in str(shown)
    pass_through(home, '<Show MostItems="3" Wait="1min" Size="large" Strict="yes" Token="hush" To="Work" '
                       'File="datatrans/x" Column2="b" Column1="a" Rate.EUR="1.5"/>')
    home.put("Work", "", DestinationName="a", Till="7", Fixed="changed")
    home.run()
    assert home.delivered()["a"].decode() == (f"3 7 fixed 1.10 0:01:00 Size.LARGE up True hush Work "
                                              f"{home.path}/datatrans/x ['a', 'b'] {{'EUR': 1.5}}")


@pytest.mark.parametrize("step, fault", [
    ("<Show/>", "MostItems"), ('<Show MostItems="10"/>', "between 1 and 9"),
    ('<Show MostItems="1" Way="left"/>', "up, down"), ('<Show MostItems="1" Prize="1"/>', 'did you mean "Price"'),
    ('<Show MostItems="1" Price="1,10"/>', '"1,10" is not a number'),
])
def test_check_finds_a_wrong_step(home, step, fault):
    install(home, DECLARED)
    pass_through(home, step)
    assert fault in home.refuse("check")


@pytest.mark.parametrize("code, cause", [
    ("def f(:", "SyntaxError"), ("import numpi", "No module named 'numpi'"),
    ("1 / 0", 'File "plugin.py", line 3, in <module>'), ("del plugin", "must make exactly one plugin"),
    ("@plugin.activity\ndef f(run: sluice.Run, text): ...", "f: text needs a type"),
    ("@plugin.activity\ndef f(text: str): ...", "its first argument must be"),
    ("@plugin.activity\ndef f(run: sluice.Run, data: set[int]): ...", "which no flow can give"),
    ("@plugin.activity\nasync def f(run: sluice.Run): ...", "without `async` or `yield`"),
    ("@plugin.activity\ndef f(run: sluice.Run, timeout: int): ...", "timeout needs another name"),
    ("@plugin.adapter\nclass A: ...", "lacks the method next"), ("import sys; sys.exit(0)", "SystemExit"),
    ("sluice.Plugin('a', '1', reads='/srv')", "each take a list"), ("plugin.name = 'A B'", "its name must be"),
])
def test_a_mistake_in_the_plugin_is_refused_with_its_cause(home, code, cause):
    assert cause in home.refuse("plugin", "install", python_plugin(home.path / "acme", code))


def test_what_is_no_plugin_is_refused_with_its_cause(home, project):
    assert "has no plugin.py" in home.refuse("plugin", "install", home.path / "flows")
    home.do("plugin", "pack", project, "--output", home.path / "whole.pyz")
    home.write("cut.pyz", (home.path / "whole.pyz").read_bytes()[:300])
    assert "damaged or cut short" in home.refuse("plugin", "install", home.path / "cut.pyz")
    home.configure(f'<component name="host">{params(Python="/nowhere/python3")}</component>')
    assert "there is no /nowhere/python3" in home.refuse("plugin", "install", project)


ACT = '''
    import csv, ctypes, logging
    from typing import Annotated

    kept = []

    def helper():
        raise ValueError("no such till")

    @plugin.activity(short_name="Do")
    def do(run: sluice.Run, code: Annotated[str, sluice.CONTENT]) -> object:
        scope = {**globals(), "run": run}
        exec(code.strip().replace(" // ", "\\n"), scope)
        return scope.get("result")
'''


@pytest.mark.parametrize("code, expected", [
    ("helper()", 'ValueError: no such till\nTraceback (most recent call last):\n  File "plugin.py", line 15, in do'),
    ("raise sluice.Invalid('no price')", "no price"),
    ("result = 'new body'", "do has returned str"),
    ("run.body.text()", "the body is not in utf-8: it has the bytes e4 after 'K'"),
    ("run.headers = {}", "has no setter"), ("run.header = {}", "no attribute 'header'"),
    ("run.write_file('datatrans/copy', 'x')", "has no right to write"),
    ("run.body.read(limit=2)", "the body has 4 bytes, and the limit is 2"),
    ("run.headers['a'] = None", "must be a text, a number or a truth value"),
    ("run.put('Nowhere', 'x')", "Nowhere"),
    ("kept.append(run) // kept[0].trace('x') // raise sluice.Failed()", "only during the call that was given the run"),
    ("ctypes.string_at(0)", "crashed with SIGSEGV"),
])
def test_a_failure_reaches_the_error_store_with_its_cause(home, code, expected):
    home.configure(f'<component name="host">{params(MaxBackoff="10ms")}</component>')
    install(home, ACT)
    pass_through(home, f"<Do>{code}</Do>")
    send(home, a=b"K\xe4se")
    with home.running():
        assert expected in wait_for(lambda: parked(home))["a"]


@pytest.mark.parametrize("kind", ["sluice.Unavailable", "ConnectionError"])
def test_an_outage_has_the_input_wait(home, kind):
    install(home, ACT)
    pass_through(home, f"<Do>raise {kind}('the till is off')</Do>")
    send(home, a="x")
    assert "the till is off" in home.refuse("run", "--until-idle")
    assert home.depth("Work") == 1 and not parked(home)


def test_a_traceback_is_shown_line_by_line_and_listed_by_its_first(home):
    home.configure(f'<component name="host">{params(MaxAttempts=1)}</component>')
    install(home, ACT)
    outcome(home, "<Do>helper()</Do>")
    assert home.do("errors", "list").rstrip().endswith("ValueError: no such till ...")
    (entry,) = home.ask("errors", "list")
    assert '\n  |     raise ValueError("no such till")\n' in home.do("errors", "show", entry["id"])


@pytest.mark.parametrize("code", [
    "try: raise ConnectionRefusedError() // except OSError: raise OSError('the till is off')",
    "import urllib.error // raise urllib.error.HTTPError('', 503, 'the till is off', None, None)"])
def test_an_outage_behind_the_error_of_a_client_has_the_input_wait(home, code):
    install(home, ACT)
    pass_through(home, f"<Do>{code}</Do>")
    send(home, a="x")
    assert "the till is off" in home.refuse("run", "--until-idle") and not parked(home)


@pytest.mark.parametrize("code, expected", [
    ("lines = run.body.lines() // run.body.clear() // for line in lines: run.body.append(line.upper())", b"A\nB\n"),
    ("for piece in run.body.chunks(): run.body.append(piece)", "\ufeffa\nb\n".encode() * 2),
    ("run.body.assign(run.body.text('UTF8') + next(run.body.lines('utf-8')))", b"a\nb\na\n"),
    ("import os // path = os.environ['TMPDIR'] + '/x' // run.body.clear() // "
     "for text in 'ab': open(path, 'w').write(text * 99999); run.body.append_file(path)", b"a" * 99999 + b"b" * 99999),
    ("import os // run.body.append('once') // if os.fork() == 0: logging.warning('forked'); os._exit(0) // os.wait()",
     "\ufeffa\nb\nonce".encode()),
], ids=["cleared", "appended", "mark", "file", "fork"])
def test_a_body_is_what_the_code_says(home, code, expected):
    install(home, ACT, rights="starts_programs=True")
    assert outcome(home, f"<Do>{code}</Do>", "\ufeffa\nb\n") == expected


def test_new_bodies_end_with_their_call(home):
    home.configure(f'<component name="host">{params(PluginMemory="48MiB", MaxAttempts=1)}</component>')
    install(home, ACT)
    step = ("<Do>run.headers['ContentType'] = 'text/plain'</Do>"
            "<ForEach><Do>held = run.new_body() // held.append(b'x' * 50000)</Do></ForEach>")
    assert outcome(home, step, "line\n" * 1500) == b"line\n" * 1500


@pytest.mark.parametrize("path, is_written", [("datatrans/in/x", True), ("datatrans/x", False), ("etc/x", False),
                                              ("datatrans/in/../../flows/x", False), ("datatrans/in/link/x", False),
                                              ("datatrans/in/missing/../link/x", False)])
def test_a_staged_file_needs_the_right_to_write_it(home, path, is_written):
    home.configure(f'<component name="host">{params(MaxAttempts=1)}</component>')
    install(home, ACT, rights='writes=["datatrans/in"]')
    (home.path / "datatrans/in").mkdir(parents=True, exist_ok=True)
    (home.path / "datatrans/in/link").symlink_to(home.path / "etc")
    result = outcome(home, f"<Do>run.write_file('{path}', 'x')</Do>")
    assert (home.path / path).exists() == is_written and (is_written or "has no right to write" in result)


def test_an_endless_loop_is_ended_and_the_log_has_its_line(home):
    home.configure(f'<component name="host">{params(MaxAttempts=1)}</component>')
    install(home, ACT)
    pass_through(home, '<Do Timeout="100ms">while True: pass</Do>')
    send(home, a="x")
    assert "line 15 in do" in home.refuse("run", "--until-idle")
    assert "longer than its Timeout" in parked(home)["a"]


def test_headers_state_queues_events_and_files_commit_with_the_run_or_not_at_all(home):
    home.configure(queue("Said"), queue("Stock"))
    install(home, ACT, rights='writes=["datatrans"]')
    code = [
        "count = int(run.state.get('count', '0')) + 1", "run.state['count'] = str(count)",
        "run.headers['Count'] = count", "run.headers['Good'] = True", "del run.headers['gone']",
        "(taken,) = run.take('Stock')", "run.put('Said', taken.body, run.headers, id=taken.headers['TILL'])",
        "run.write_file('datatrans/copy', run.body, 'append')", "print('printed')", "logging.warning('logged')",
        "run.trace(f'{list(run.state)} {run.flow} {run.source} {run.location_id} {run.time_left}')",
        "if run.body.read() == b'bad': raise sluice.Invalid('undone')",
    ]
    pass_through(home, f"<Do>{' // '.join(code)}</Do>")
    for number, body in enumerate(["one", "bad", "two"]):
        home.put("Stock", f"stock{number}", Till=f"till{number}")
        home.put("Work", body, DestinationName=body, Gone="x")
    with home.running():
        wait_for(lambda: len(home.delivered()) == 2 and parked(home))
        wait_for(lambda: (home.path / "datatrans/copy").read_text() == "onetwo")
    said = home.take_all("Said")
    assert [(one["id"], one["body"], one["headers"]["Count"]) for one in said] == [("till0", b"stock0", 1),
                                                                                   ("till1", b"stock1", 2)]
    assert said[0]["headers"]["Good"] is True and "Gone" not in said[0]["headers"] and home.depth("Stock") == 1
    assert "['count'] Work Work test-site None" in home.do("history")
    assert "info: acme: printed" in home.log() and "warning: acme: logged" in home.log()


@pytest.mark.parametrize("saved", ["a,1\nb,2\n", "\ufeffa,1\r\nb,2\r\n", "a,1\rb,2"])
def test_lines_are_the_same_however_the_file_was_saved(home, saved):
    install(home, ACT)
    assert outcome(home, "<Do>run.body.assign(str(list(csv.reader(run.body.lines()))))</Do>", saved) == (
        b"[['a', '1'], ['b', '2']]")


def test_a_large_body_is_streamed_in_little_memory(home):
    install(home, ACT)
    home.configure(f'<component name="host">{params(PluginMemory="40MiB")}</component>')
    body = random.Random(1).randbytes(1 << 20) * 100
    code = "with run.body.rewrite() as out: // \tfor piece in run.body.chunks(): out.write(piece.upper())"
    assert outcome(home, f"<Do>{code}</Do>", body) == body.upper()


def test_it_brings_packages_of_its_own_with_data_and_compiled_code(home):
    project = python_plugin(home.path / "acme", '''
        import rules, tills, _lsprof

        @plugin.activity(short_name="Use")
        def use(run: sluice.Run) -> None:
            run.body.assign(f"{rules.NAME} {tills.count()} {'/packages/' in tills.compiled.__file__}")
    ''')
    home.write(project / "rules.py", "NAME = 'own'")
    home.write(project / "packages/tills/count.txt", "7")
    home.write(project / "packages/tills/__init__.py",
               "import importlib.resources as r\nfrom . import _lsprof as compiled\n"
               "def count(): return r.files(__name__).joinpath('count.txt').read_text()")
    shutil.copy(importlib.import_module("_lsprof").__file__, project / "packages/tills")
    home.do("plugin", "install", project)
    assert outcome(home, "<Use/>") == b"own 7 True"


def test_an_adapter_offers_each_input_once_through_crashes_and_hears_of_the_commit(home):
    shutil.copytree(PROJECT / "examples/counter", project := home.path / "counter")
    assert "exactly once through" in home.do("test", "--crash", "--plugin", project, project)
    install(home, '''
        import threading

        @plugin.adapter(gives=sluice.Kind.FILE)
        class Pushed:
            def __init__(self, count: int) -> None:
                self.waiting, self.count, self.offered = [], count, set()

            def start(self, source: sluice.Source) -> None:
                def push():
                    self.waiting += map(str, range(self.count))
                    source.report("pushed")
                    source.wake()
                threading.Thread(target=push).start()

            def poll(self, due: bool) -> None:
                self.offered = set()

            def next(self, run: sluice.Run) -> bool:
                for name in set(self.waiting) - self.offered:
                    self.offered.add(name)
                    if run.claim(name):
                        run.identify(name)
                        run.headers["DestinationName"] = name
                        run.after_decision(lambda how: how is sluice.Decision.COMMITTED and self.waiting.remove(name))
                        run.trigger()
                        return True
                return False

            def read(self, run: sluice.Run) -> None:
                run.body.assign(run.headers["DestinationName"])

            def close(self) -> None:
                print("left:", self.waiting)
    ''')
    pass_through(home, "")
    home.configure(adapter("ACME_PUSHED", "Pushed", "work", interval="1h", Count=3))
    with home.running():
        wait_for(lambda: home.delivered() == {"0": b"0", "1": b"1", "2": b"2"})
        assert "pushed" in home.do("status") and process_of(home, "acme")["restarts"] == 0
    assert "left: []" in home.log()


def test_the_modules_structs_lie_as_those_of_the_headers_do(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "sdk/python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    abi = importlib.import_module("sluice._abi")
    headers = ["abi.h", "services/local_files.h",
               *(f"extensions/{name}.h" for name in ("batches", "deadlines", "endpoints", "isolation", "settings"))]
    lines = [f"#include <sluice/{header}>" for header in headers]
    for struct in abi.Struct.__subclasses__():
        for name, kind in struct._fields_:
            field, c = getattr(struct, name), struct.name_in_c
            lines.append(f"_Static_assert(offsetof({c}, {name}) == {field.offset} && "
                         f"sizeof((({c}*)0)->{name}) == {ctypes.sizeof(kind)}, {json.dumps(f'{c}.{name}')});")
    (tmp_path / "layout.c").write_text("\n".join(lines))
    done = subprocess.run(["cc", "-fsyntax-only", "-I", PROJECT / "sdk/include", tmp_path / "layout.c"],
                          capture_output=True)
    assert len(lines) > 150 and done.returncode == 0, done.stderr.decode()
