"""A copy of examples/relay to drop files into, and the movers that can empty its inbox."""
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from measure import PROJECT, SLUICE, Command, Cost, cost_of, require

UNTIL_IDLE: Command = [SLUICE, "run", "--until-idle"]
RSYNC: Command = ["rsync", "-a", "--remove-source-files", "datatrans/in/", "datatrans/out/"]
RSYNC_FSYNC: Command = [*RSYNC, "--fsync"]


def checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


class RelaySite:
    def __init__(self, scratch: Path) -> None:
        self.home = Path(tempfile.mkdtemp(dir=scratch))
        shutil.copytree(PROJECT / "examples/relay", self.home, dirs_exist_ok=True)
        self.inbox, self.outbox = self.home / "datatrans/in", self.home / "datatrans/out"
        self.inbox.mkdir(parents=True)
        self.outbox.mkdir()
        self.sent: dict[str, bytes] = {}

    def drop(self, size: int = 4096, added: bytes = b"") -> Path:
        """Returns where the file will arrive. `added` is what the flows are to append to it."""
        name, partial, digest = f"f{len(self.sent):06}", self.home / "partial", hashlib.sha1()
        with partial.open("wb") as file:
            for start in range(0, size, 1 << 20):
                block = os.urandom(min(size - start, 1 << 20))
                digest.update(block)
                file.write(block)
        digest.update(added)
        self.sent[name] = digest.digest()
        partial.rename(self.inbox / name)
        return self.outbox / name

    def fill(self, count: int, size: int = 4096, added: bytes = b"") -> "RelaySite":
        for _ in range(count):
            self.drop(size, added)
        return self

    def verify(self) -> None:
        require({path.name: checksum(path) for path in self.outbox.iterdir()} == self.sent, "other files arrived")
        require(not os.listdir(self.inbox), "files were left in the inbox")

    def move(self, mover: Command) -> Cost:
        cost = cost_of(mover, self.home)
        self.verify()
        return cost
