import pytest
from web_site import WebSite


@pytest.fixture
def web(relay):
    """Running, with the user admin."""
    site = WebSite(relay)
    with site.running():
        yield site
