import pytest

from transfer_conformance import Site


@pytest.fixture
def site(home):
    root = home.path / "datatrans/far"
    root.mkdir()
    return Site("FILE_SYSTEM", root, prefix="datatrans/far/", odd_names=(*Site.odd_names, "two\nlines", "\udcff\udcfe"))
