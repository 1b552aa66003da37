"""Transfers with real servers on loopback, against OpenSSH's sftp and curl."""
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import SLUICE, Command, Cost, Figure, benchmark, cost_of, median_ratio, require
from relay_site import UNTIL_IDLE, checksum
from servers.file_servers import Served, hand_over, openssh, vsftpd

BIG, SMALL = (1, 256 << 20), (1000, 4096)


def attributes(values: dict[str, object]) -> str:
    return "".join(f' {name}="{value}"' for name, value in values.items())


class Trip:
    """New files, at the near end for an upload and else on the server, and a home from which to move them."""

    def __init__(self, scratch: Path, served: Served, upload: bool, files: tuple[int, int]) -> None:
        self.served, self.upload, self.home = served, upload, Path(tempfile.mkdtemp(dir=scratch))
        self.near, self.far = self.home / "datatrans", served.root / "far"
        self.source, self.target = (self.near, self.far) if upload else (self.far, self.near)
        for folder in (self.near, self.far):
            folder.mkdir()
        self.names = [f"f{number:04}" for number in range(files[0])]
        for name in self.names:
            with (self.source / name).open("wb") as file:
                file.writelines(os.urandom(min(files[1], 1 << 20)) for _ in range(0, files[1], 1 << 20))
        for path in (self.far, *self.far.iterdir()):
            hand_over(path)
        self.sent = {name: checksum(self.source / name) for name in self.names}
        # A source is left in place where its removal, which is slow for a large file, is not what is measured.
        self.removes = len(self.names) > 1 and not upload

    def sluice(self, kind: str, to_queue: bool = False) -> Cost:
        account = self.served.params
        source = {"SourcePath": "datatrans"} if self.upload else {"SourcePath": "far", **account}
        source |= {"Ready": "RENAMED", "SettleTime": "0", "ConfirmationMode": "DELETE" if self.removes else "KEEP"}
        steps: list[dict[str, object]] = [
            {"ActivityName": "ReadDataFromResourceReferenceActivity"},
            {"ActivityName": f"XPDINTEG_FILE_WRITE_TO_{kind}", "DestinationPath": "far", **account} if self.upload else
            {"ActivityName": "XPDINTEG_FILE_TO_MESSAGE_WRITE", "JndiDestinationKey": "Q"} if to_queue else
            {"ActivityName": "XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", "DestinationPath": "datatrans"},
            {"ActivityName": "XPDINTEG_FILE_TRANSFER_CONFIRMATION"}]
        settings = "".join(f'<param name="{name}" value="{value}"/>' for name, value in source.items())
        self.write("etc/sluice.xml", f'''<sluice location-id="bench"><queue purpose="Q"/>
            <adapter type="XPDINTEG_{"FILE_SYSTEM" if self.upload else kind}_ADAPTER" name="Files">
            <polling><topic>file</topic></polling><configuration>{settings}</configuration></adapter></sluice>''')
        lines = [f'<XPDintegActivity Name="Step{number}"{attributes(step)}/>' for number, step in enumerate(steps)]
        self.write("flows/Move.flow", f'<Process Name="Move" Trigger="file">{"".join(lines)}</Process>')
        cost_of([SLUICE, "queue", "list"], self.home)  # A site has its store before a transfer begins.
        cost = cost_of(UNTIL_IDLE, self.home)
        if to_queue:
            with (self.near / self.names[0]).open("wb") as file:
                subprocess.run([SLUICE, "queue", "get", "Q"], cwd=self.home, stdout=file, check=True)
        return self.verified(cost)

    def sftp(self) -> Cost:
        """With the cipher that Sluice uses, which is faster than the one that sftp would choose."""
        each = "put -f datatrans/{0} far/.{0}\nrename far/.{0} far/{0}\n" if self.upload else (
            "get -f far/{0} datatrans/{0}\n" + "rm far/{0}\n" * self.removes)
        self.write("batch", "".join(map(each.format, self.names)))
        self.write("known_hosts", f"[127.0.0.1]:{self.served.port} {(self.served.private / 'host.pub').read_text()}")
        return self.peer(["sftp", "-q", "-F", "none", "-o", "UserKnownHostsFile=known_hosts",
                          "-o", "IdentitiesOnly=yes", "-c", "aes128-gcm@openssh.com", "-b", "batch",
                          "-i", self.served.private / "client", "-P", str(self.served.port), "till@127.0.0.1"])

    def curl(self) -> Cost:
        (name,) = self.names
        curl = f"curl -qsS --noproxy '*' ftp://127.0.0.1:{self.served.port}/far/{name}"
        return self.peer(["sh", "-c", f"{curl} -T datatrans/{name}" if self.upload else
                          f"{curl} -o datatrans/{name} && sync datatrans/{name}"])

    def peer(self, command: Command) -> Cost:
        return self.verified(cost_of(command, self.home))

    def write(self, name: str, text: str) -> None:
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)

    def verified(self, cost: Cost) -> Cost:
        require({path.name: checksum(path) for path in self.target.iterdir()} == self.sent, "other files arrived")
        require(len(os.listdir(self.source)) == (0 if self.removes else len(self.sent)), "other sources were left")
        for folder in (self.home, self.far):
            shutil.rmtree(folder)
        return cost


def compare(trip: Callable[[bool, tuple[int, int]], Trip], kind: str, peer: Callable[[Trip], Cost],
            rounds: int) -> Iterator[Figure]:
    cases = [("256 MiB up", True, BIG, False, 0.8), ("256 MiB down to a queue", False, BIG, True, 0.8),
             ("256 MiB down to a folder", False, BIG, False, None)]
    if kind == "SSH":
        cases += [("1,000 files of 4 KiB up", True, SMALL, False, 0.8),
                  ("1,000 files of 4 KiB down", False, SMALL, False, 0.8)]
    peak = 0.0
    for what, upload, files, to_queue, target in cases:
        pairs = [(trip(upload, files).sluice(kind, to_queue), peer(trip(upload, files))) for _ in range(rounds)]
        ours, theirs = ([cost.seconds for cost in side] for side in zip(*pairs))
        peak = max(peak, *(cost.peak for cost, _ in pairs))
        yield Figure(f"{what}: rate over {peer.__name__}", median_ratio(theirs, ours), at_least=target,
                     detail=f"{statistics.median(ours):.2f} s against {statistics.median(theirs):.2f} s")
    yield Figure("peak MiB", peak, at_most=48)


@benchmark
def sftp(scratch: Path, rounds: int) -> Iterator[Figure]:
    with openssh() as served:
        yield from compare(lambda upload, files: Trip(scratch, served, upload, files), "SSH", Trip.sftp, rounds)


@benchmark
def ftp(scratch: Path, rounds: int) -> Iterator[Figure]:
    # A real server does not share its client's disk. On a shared one, Sluice's commit waits until the server's copy of
    # an upload is written, and curl, which syncs nothing, has ended by then.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory, vsftpd(root=Path(memory)) as served:
        yield from compare(lambda upload, files: Trip(scratch, served, upload, files), "FTP", Trip.curl, rounds)
