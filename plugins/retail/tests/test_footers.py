import zlib

import pytest

from harness import step
from transfer_conformance import CONFIRM, READ, RECEIVE, Site


@pytest.mark.parametrize("label", ["PRICE_UPDATE", "MAPPING_DATA"])
def test_a_footer_counts_and_checksums_what_comes_before_it(home, label):
    large = b"00123;1,50\r\n" * 100_000
    cases = {"empty": (b"", b"", b"\n"), "unix": (b"a\nb\n", b"a\nb\n", b"\n"), "open": (b"a", b"a\n", b"\n"),
             "dos": (b"a\r\nb", b"a\r\nb\r\n", b"\r\n"), "large": (large, large, b"\r\n")}
    site = Site("FILE_SYSTEM", home.path / "datatrans", prefix="datatrans/")
    site.collect(home, READ, step(f"XPDINTEG_{label}_FOOTER_ACTIVITY"), RECEIVE, CONFIRM)
    for name, (content, _, _) in cases.items():
        home.drop(name, content)
    home.run()
    for name, (_, data, line_end) in cases.items():
        footer = f"#{label};records={len(data.splitlines())};bytes={len(data)};crc32={zlib.crc32(data):08x}"
        assert home.delivered()[name] == data + footer.encode() + line_end
