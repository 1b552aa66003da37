"""The soak's verdict can be a bad one."""
import pytest
from soak.ledger import SLACK, Ledger, growing


@pytest.mark.parametrize("bad, endings, fault", [
    (False, [b"whole"], None),
    (True, [None], None),
    (False, [b"who"], "torn"),
    (False, [b"whole", b"whole"], "ended before"),
    (False, [b"whole", None], "ended before"),
    (False, [None], "was parked"),
    (True, [b"whole"], "should have been parked"),
])
def test_an_input_must_end_once_and_in_the_right_way(bad, endings, fault):
    ledger = Ledger()
    ledger.sent("file-1", b"whole", bad)
    assert list(ledger.open) == ["file-1"]
    for content in endings:
        ledger.delivered("file-1", content) if content else ledger.parked("file-1", "refused")
    assert not ledger.open and [fault in said for said in ledger.faults] == ([True] if fault else [])


@pytest.mark.parametrize("gauge", SLACK)
def test_a_steady_rise_is_growth_and_a_peak_is_not(gauge):
    def samples(*levels):
        return [{**dict.fromkeys(SLACK, 0), gauge: level * SLACK[gauge]} for level in levels]
    assert growing(samples(1, 2, 3, 4, 5, 6)) == [gauge]
    assert growing(samples(1, 1, 9, 9, 1, 9)) == []
