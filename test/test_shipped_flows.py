"""Runs the flow tests of all that ships, with a crash at every point."""
import re
import subprocess

import pytest
from harness import PROJECT, SLUICE, environment
from probes import PLUGINS

EXAMPLES = {"examples/credit-request": "credit-request", "examples/line-count": "line-count",
            "examples/tickets": "tickets"}


def relative(paths):
    return sorted(str(path.relative_to(PROJECT)) for path in paths)


@pytest.mark.parametrize("file", relative(PROJECT.glob("flows/**/*.flowtest")))
def test_a_shipped_flow_passes_its_tests_through_crashes(home, request, file):
    # ${env:FTP_PORT} is given by the fixture ftp_environment, which starts that server.
    servers = set(re.findall(r"\$\{env:([A-Z0-9]+)_", (PROJECT / file).read_text()))
    variables = {}
    for server in sorted(servers):
        variables.update(request.getfixturevalue(f"{server.lower()}_environment"))
    home.default().do("test", "--crash", PROJECT / file, env={name: str(value) for name, value in variables.items()})


@pytest.mark.parametrize("folder", EXAMPLES)
def test_an_example_plugin_is_sound_and_passes_its_tests_through_crashes(home, folder):
    library = PLUGINS / f"{EXAMPLES[folder]}.so"
    assert "warning" not in home.do("plugin", "verify", library)
    assert "exactly once through" in home.do("test", "--crash", "--plugin", library, PROJECT / folder)


def test_the_example_of_orders_is_exactly_once_through_crashes():
    said = subprocess.run([SLUICE, "test", "--crash", "--home", PROJECT / "examples/orders"], capture_output=True,
                          text=True, env=environment({}))
    assert said.returncode == 0 and said.stdout.count("exactly once through") == 3, said.stdout + said.stderr
