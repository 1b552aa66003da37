import pytest
from folder_site import FolderSite


@pytest.fixture
def site(home):
    return FolderSite(home)
