import pytest
from passing_site import PassingSite


@pytest.fixture
def site(tmp_path):
    # libxml2 takes paths for URIs, in which a blank is special.
    return PassingSite(tmp_path / "a home")
