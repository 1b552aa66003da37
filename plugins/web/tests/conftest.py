import pytest
from endpoint_site import Shop
from web_site import WebSite


@pytest.fixture
def web(relay):
    """Running, with the user admin."""
    site = WebSite(relay)
    with site.running():
        yield site


@pytest.fixture
def shop(home):
    return Shop(home)
