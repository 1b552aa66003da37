"""What an isolated plugin can reach of the machine and of the site. The rules are the same for any language."""
import contextlib
import ctypes
import errno
import shutil
import socket
import sys

import pytest
from confinement import ordinary_home
from harness import SLUICE, adapter, params, wait_for
from isolated_site import UNRULY, is_running, parked, pass_through, python_plugin, send
from probes import plugin

pytestmark = pytest.mark.skipif(ctypes.CDLL(None).syscall(444, None, 0, 1) < 4,
                                reason="this kernel lacks the Landlock of Linux 6.7")

# Each line of the body is an expression, and becomes its value or the name of its failure.
TRY_LINES = '''
    import os, pathlib, socket, subprocess
    from pathlib import Path

    @plugin.activity(short_name="TryLines")
    def try_lines(run: sluice.Run, folder: sluice.Folder | None = None, file: Path | None = None) -> None:
        with run.body.rewrite_text() as answers:
            for line in run.body.lines():
                try:
                    print(eval(line), file=answers)
                except OSError as failure:
                    print(type(failure).__name__, file=answers)
'''
DENIED = "PermissionError"


def prepare(home, rights="", step="<TryLines/>"):
    home.do("plugin", "install", python_plugin(home.path / "acme", TRY_LINES, rights=rights))
    pass_through(home, step)


def answers(home, *lines):
    home.put("Work", "\n".join(lines), DestinationName="answers")
    wait_for((home.outbox / "answers").exists)
    given = (home.outbox / "answers").read_text().splitlines()
    (home.outbox / "answers").unlink()
    return given


@contextlib.contextmanager
def listening():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.fixture(params=["as it is", "not as root"])
def site(request, home):
    with ordinary_home() if request.param == "not as root" else contextlib.nullcontext(home) as chosen:
        yield chosen


def test_it_cannot_reach_the_store_the_secrets_or_the_host_even_if_it_may_change_the_whole_home(site):
    site.write("datatrans/token", "hush")
    site.write("datatrans/in/kept/open", "visible")
    site.configure(f'<resource-mapping type="Far">{params(Key="${file:datatrans/token}")}</resource-mapping>')
    prepare(site, 'writes=[".", "var", "var/bodies", "etc"], reads=["etc/sluice.xml", "var/sluice.db"]')
    with site.running(env={"SITE_PASSWORD": "hush"}) as host:
        denied = ["open('var/sluice.db')", "os.listdir('var/bodies')", "os.listdir('var/plugins')",
                  "os.listdir('flows')", "open('etc/sluice.xml')", "open('datatrans/token')", "open('etc/new', 'w')",
                  "os.truncate('var/lock', 0)", "os.rename('flows', 'datatrans/in/flows')",
                  "os.symlink('../../var', 'datatrans/in/link')", "socket.socket(socket.AF_UNIX)",
                  f"open('/proc/{host.pid}/environ')", f"os.kill({host.pid}, 0)", "os.fork()"]
        assert answers(site, *denied) == [DENIED] * len(denied)
        assert answers(site, "open('datatrans/in/kept/open').read()", "'SITE_PASSWORD' in os.environ",
                       "Path(os.environ['TMPDIR'], 'x').write_text('x')") == ["visible", "False", "1"]
        assert "var/sluice.db is not granted, because it belongs to the store" in str(plugin(site, "acme")["notes"])


def test_it_has_the_folders_that_it_declares_or_the_site_gives_it_and_no_others(home, tmp_path):
    for name in ("prices", "named", "added", "other"):
        home.write(tmp_path / name / "a", name)
    prepare(home, f'reads=["{tmp_path}/prices"], writes=["datatrans/own"]', f'<TryLines Folder="{tmp_path}/named"/>')
    reads = [f"open('{tmp_path}/{name}/a').read()" for name in ("prices", "named", "added", "other")]
    writes = [f"Path('{folder}/b').write_text('b')" for folder in (tmp_path / "prices", tmp_path / "named",
                                                                   "datatrans/own", "datatrans/out")]
    with home.running():
        assert answers(home, *reads, *writes) == ["prices", "named", DENIED, DENIED, DENIED, "1", "1", DENIED]
        shown = home.ask("plugin", "show", "acme")
        assert shown["asks_to"] == [f"read {tmp_path}/prices", "change datatrans/own"]
        assert shown["rights"] == [f"change {tmp_path}/named", "change datatrans/own", f"read {tmp_path}/prices"]
        before = (home.path / "etc/sluice.xml").read_text()
        home.configure(f'<component name="host">{params(**{"acme.Read": tmp_path / "added"})}</component>')
        home.do("config", "apply")
        assert answers(home, *reads) == ["prices", "named", "added", DENIED]
        home.write("etc/sluice.xml", before)
        home.do("config", "apply")
        assert answers(home, *reads) == ["prices", "named", DENIED, DENIED]
        assert plugin(home, "acme")["process"]["restarts"] == 0


def test_a_folder_that_comes_late_or_is_replaced_costs_no_input(home, tmp_path):
    home.configure(f'<component name="host">{params(MaxAttempts=1)}</component>')
    home.do("plugin", "install", "--isolated", UNRULY)
    folder = tmp_path / "copies"
    pass_through(home, f'<Act Folder="{folder}"/>')
    with home.running():
        assert f"{folder} is not granted until it exists" in str(home.status()["warnings"])
        for name in "ab":
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            send(home, **{name: "fine"})
            wait_for((folder / name).exists)
        assert not parked(home)


def test_it_has_only_the_ports_that_it_declares(home):
    with listening() as allowed, listening() as other:
        lines = [f"socket.create_connection(('localhost', {port})).close()" for port in (allowed, other)]
        lines.append("socket.create_server(('127.0.0.1', 0)).close()")
        prepare(home)
        with home.running():
            assert answers(home, "socket.socket()") == [DENIED]
            for version, (rights, expected) in enumerate({
                f"connects=[{allowed}]": ["None", DENIED, DENIED],
                "connects=[sluice.ANY_PORT], listens=[sluice.ANY_PORT]": ["None"] * 3,
            }.items(), 2):
                project = python_plugin(home.path / "acme", TRY_LINES, version=version, rights=rights)
                home.do("plugin", "update", project)
                assert answers(home, *(line.replace("localhost", "127.0.0.1") for line in lines)) == expected
            assert answers(home, lines[0]) == ["None"]


def test_a_program_that_it_starts_has_its_rights_and_ends_with_it(home):
    prepare(home, "starts_programs=True")
    with home.running():
        status, sleeper = answers(home, "subprocess.call(['cat', 'etc/sluice.xml'])",
                                  "subprocess.Popen(['sleep', '1000']).pid")
        assert status == "1" and is_running(sleeper)
    wait_for(lambda: not is_running(sleeper))


def test_a_new_version_is_confined_even_in_its_trial(home):
    prepare(home)
    prying = python_plugin(home.path / "acme", f"open('{home.path}/etc/sluice.xml')", version=2)
    assert DENIED in home.refuse("plugin", "update", prying)


@pytest.mark.parametrize("body, reason", [
    ("setting acme Password", "may not read Password"), ("setting resource-mapping:Far Folder", "may not read Folder"),
    ("setting adapter:Inbox SourcePath", "may not read SourcePath"), ("state file/x", "is not plugin unruly's own"),
])
def test_the_host_gives_it_nothing_of_others_even_if_the_site_trusts_it(home, body, reason):
    home.configure(f'<component name="host">{params(TrustedPlugins="unruly")}</component>',
                   f'<component name="acme">{params(Password="hush")}</component>',
                   f'<resource-mapping type="Far">{params(Folder="${env:HOME}")}</resource-mapping>',
                   adapter("XPDINTEG_FILE_SYSTEM_ADAPTER", "Inbox", "work", SourcePath="datatrans/in"))
    home.do("plugin", "install", "--isolated", UNRULY)
    pass_through(home, "<Act/>")
    send(home, a=body)
    home.refuse("run", "--until-idle")
    assert reason in parked(home)["a"]
    home.do("plugin", "unisolate", "unruly")
    home.do("errors", "retry", "--all")
    home.run()
    assert list(home.delivered()) == ["a"]


def test_the_login_of_an_earlier_step_is_not_left_for_it(home):
    home.do("plugin", "install", UNRULY)
    home.write("hush.db", "")
    pass_through(home, '<ReadRows DBURI="jdbc:sqlite:hush.db" SQL="SELECT 1"/>'
                       '<Map>return "note host/guarded"</Map><Act/>')
    for is_isolated in (False, True):
        home.do("plugin", "isolate" if is_isolated else "unisolate", "unruly")
        send(home, **{f"note{is_isolated}": ""})
        home.run()
        assert (b"hush" in home.delivered()[f"note{is_isolated}"]) != is_isolated


def test_input_waits_for_a_plugin_that_needs_a_command(home):
    home.do("plugin", "install", "--isolated", UNRULY)
    pass_through(home, "<Act/>")
    send(home, a="command")
    assert "an isolated plugin cannot run commands" in home.refuse("run", "--until-idle")
    assert home.depth("Work") == 1


@pytest.mark.parametrize("calls, gap", [
    (["landlock_create_ruleset"], "the store and the secrets too, because this kernel has no Landlock"),
    (["seccomp", "prctl"], "give the host commands, because this kernel has no seccomp"),
])
def test_a_kernel_that_cannot_confine_it_is_named_plainly(home, tmp_path, calls, gap):
    home.binary = tmp_path / "on-an-old-kernel"
    home.binary.write_text(f'''#!{sys.executable}
import ctypes, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7fff0000))
sets_filter = (ctypes.c_uint64 * 3)(4 << 32, 22, 0)  # The first argument equals PR_SET_SECCOMP.
for call in {calls}:
    number = seccomp.seccomp_syscall_resolve_name(call.encode())
    assert seccomp.seccomp_rule_add_array(rules, 0x50000 | {errno.ENOSYS}, number, call == "prctl", sets_filter) == 0
assert seccomp.seccomp_load(rules) == 0
os.execv("{SLUICE}", ["sluice", *sys.argv[1:]])
''')
    home.binary.chmod(0o755)
    assert gap in home.attempt("plugin", "install", "--isolated", UNRULY).said
    pass_through(home, "<Act/>")
    with home.running():
        send(home, a="fine")
        wait_for(home.delivered)
        assert gap in str(home.status()["warnings"]) and gap in home.do("plugin", "show", "unruly")


@pytest.mark.parametrize("name, value, fault", [
    ("PluginMemory", "512", "with a unit"), ("acme.Connect", "http", "is no port"),
    ("acme.Memroy", "1GB", "acme.Memory"), ("acme.Programs", "perhaps", "is not one of"),
])
def test_a_wrong_allowance_is_a_fault(home, name, value, fault):
    home.configure(f'<component name="host">{params(**{name: value})}</component>')
    assert fault in home.refuse("check")
