import shutil
import subprocess

from harness import PROJECT, SLUICE
from servers.file_servers import free_port, unpacked


def test_it_runs_from_an_installed_tree_and_shows_the_troubled_shop(tmp_path):
    example = shutil.copytree(PROJECT / "examples/retail", tmp_path / "usr/share/doc/sluice/examples/retail")
    (tmp_path / "usr/bin").mkdir()
    (tmp_path / "usr/bin/sluice").symlink_to(SLUICE)
    done = subprocess.run(["/usr/bin/python3", "-I", example / "run.py", "--once", "--shops", "3", "--port",
                           str(free_port()), "--mosquitto", unpacked("mosquitto", "usr/sbin/mosquitto")],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "prices.csv: 3 received" in done.stdout and "3 sites: 1 unhealthy, 2 healthy" in done.stdout
    hops = [line.split() for line in done.stdout.splitlines() if " monday.log " in line and line[0] != "$"]
    assert {("north", "SendSales"), ("head-office", "FileArrivals")} <= {(hop[1], hop[3]) for hop in hops}
    assert "share/scales" in next(line for line in done.stdout.splitlines() if line.startswith("harbour  unhealthy"))
