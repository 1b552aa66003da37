import pytest
from mapping_site import MappingSite


@pytest.fixture
def site(tmp_path):
    return MappingSite(tmp_path)
