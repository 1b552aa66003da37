import pytest

from api_site import Caller
from servers.bad_link import in_background
from servers.file_servers import certificate
from servers.web_folder import WebFolder


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def server(tmp_path, tls):
    (tmp_path / "far").mkdir()
    with in_background(WebFolder(tmp_path / "far", tls)) as running:
        yield running


@pytest.fixture
def other(server, tls):
    """Another owner's server, which has the same files and asks for no login."""
    with in_background(WebFolder(server.root, tls)) as running:
        running.authorization = None
        yield running


@pytest.fixture
def plain(server):
    """The same files and login, without TLS."""
    with in_background(WebFolder(server.root)) as running:
        yield running


@pytest.fixture
def api(plain):
    """A server without TLS that asks for no login."""
    plain.authorization = None
    return plain


@pytest.fixture
def caller(home):
    return Caller(home)
