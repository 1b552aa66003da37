import pytest

pytest.register_assert_rewrite("harness", "host.reader", "transfer_conformance")
pytest_plugins = ["databases", "servers.environments"]


@pytest.fixture
def home(tmp_path):
    from harness import Home

    return Home(tmp_path / "home")


@pytest.fixture
def relay(home):
    return home.relay()


@pytest.fixture
def managed(tmp_path):
    from head_office import ManagedSite

    return ManagedSite(tmp_path / "home")
