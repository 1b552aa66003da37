import subprocess

from harness import PROJECT


def test_prices_go_out_sales_come_back_and_head_office_manages_a_store():
    done = subprocess.run([PROJECT / "examples/retail/run.py", "--once"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for store in ("north", "south"):
        assert f"prices on the FTP server of {store}: milk;1.19" in done.stdout
        assert f"sales of {store} at head office: {store} sold milk" in done.stdout
        assert f"heartbeat of {store}" in done.stdout
    assert "a new interval for north: DONE" in done.stdout and "a signed plugin for north: DONE" in done.stdout
    assert "north reports: it polls every 2s, and stamp is ACTIVE" in done.stdout
    archive = done.stdout.split("the support archive of north:")[1]
    assert "log/sluice.log" in archive and "etc/sluice.xml" in archive
