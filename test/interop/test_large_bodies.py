import pytest
from large_body_trial import PACKERS, peaks


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("packer", PACKERS)
def test_a_gibibyte_is_decrypted_unpacked_and_filtered_in_64_mebibytes(home, tried, packer):
    _, peak = peaks(home, 1024, packer)
    tried(f"1 GiB through gpg, {packer} and a script", f"peak {peak:.1f} MiB")
    assert peak <= 64
