"""test/interop/test_large_bodies.py does the same with 1 GiB."""
from harness import SANITIZED
from large_body_trial import peaks


def test_memory_does_not_grow_with_a_body_that_is_decrypted_unpacked_and_filtered(home):
    small, large = peaks(home, 48, "zip")
    assert SANITIZED or large < small + 12
