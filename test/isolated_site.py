"""What the tests of isolated plugins share."""
import os
import textwrap
from pathlib import Path

from harness import adapter, fixture_library, queue, wait_for
from probes import plugin

UNRULY = fixture_library("unruly")


def process_of(home, name):
    """What `plugin list` says of its process, once it has one."""
    return wait_for(lambda: (process := plugin(home, name)["process"])["id"] and process)


def children_of(host):
    tasks = Path(f"/proc/{host.pid}/task")
    found = []
    for task in os.listdir(tasks):
        try:
            found += map(int, (tasks / task / "children").read_text().split())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def pass_through(home, steps, name="Work"):
    """Has the messages of the queue `name` go through short steps, and then to the outbox."""
    home.configure(queue(name),
                   adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", name, name.lower(), JndiDestinationKey=name))
    home.write(f"flows/{name}.flow", f'<Process Name="{name}" Trigger="{name.lower()}"><Read/>{steps}'
                                     '<WriteFile DestinationPath="datatrans/out"/></Process>')


def send(home, to="Work", **bodies):
    for name, body in bodies.items():
        home.put(to, body, "--id", name, DestinationName=name)


def parked(home):
    return {entry["name"]: entry["reason"] for entry in home.ask("errors", "list")}


def python_plugin(folder, code, name="acme", version="1", rights=""):
    """A project whose plugin.py has made `plugin` before the code begins."""
    folder.mkdir(parents=True, exist_ok=True)
    start = f'import sluice\nplugin = sluice.Plugin("{name}", "{version}", {rights})\n'
    (folder / "plugin.py").write_text(start + textwrap.dedent(code))
    return folder
