import os

import pytest

pytest.register_assert_rewrite("documented_api", "fleet_trial", "folder_site", "harness", "host.reader",
                               "receipt_trials", "transfer_conformance")
pytest_plugins = ["databases", "host.structured", "servers.environments", "volumes"]


@pytest.fixture(autouse=True)
def no_sanitizer_has_reported(tmp_path):
    """Also in the log of a host that the test killed."""
    yield
    for log in tmp_path.glob("*/host.log"):
        text = log.read_text(errors="replace")
        assert "Sanitizer" not in text, text


@pytest.fixture
def home(tmp_path):
    from harness import Home

    made = Home(tmp_path / "home")
    # SLUICE_ISOLATE=ftp has the tests of that shipped plugin try it in a process of its own.
    for name in os.environ.get("SLUICE_ISOLATE", "").split():
        made.do("plugin", "isolate", name)
    return made


@pytest.fixture
def relay(home):
    return home.relay()


@pytest.fixture
def managed(tmp_path):
    from head_office import ManagedSite

    return ManagedSite(tmp_path / "home")
