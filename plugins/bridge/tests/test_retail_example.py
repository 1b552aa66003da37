import subprocess

from harness import PROJECT


def test_prices_reach_both_stores_and_their_sales_come_back():
    done = subprocess.run([PROJECT / "examples/retail/run.py", "--once"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for store in ("north", "south"):
        assert f"prices on the FTP server of {store}: milk;1.19" in done.stdout
        assert f"sales of {store} at head office: {store} sold milk" in done.stdout
        assert f"heartbeat of {store}" in done.stdout
