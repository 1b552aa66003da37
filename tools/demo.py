"""Relays real files through the queue, kills the host midway, and checks what arrives: demo.py SLUICE."""
import collections
import hashlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def fill(inbox: Path) -> dict[str, str]:
    """Copies what any machine that builds Sluice has: the C++ library's headers, and a few programs."""
    programs = [Path(found) for name in ("cmake", "ld", "python3") if (found := shutil.which(name))]
    headers = sorted(path for path in Path("/usr/include/c++").rglob("*") if path.is_file())[:800]
    for number, source in enumerate(headers[:400] + programs + headers[400:]):
        shutil.copyfile(source, inbox / f"{number:04}-{source.name}")
    sizes = [path.stat().st_size for path in visible(inbox)]
    print(f"1. {len(sizes)} files, of {min(sizes):,} to {max(sizes):,} bytes, wait in datatrans/in.")
    return {path.name: checksum(path) for path in visible(inbox)}


def take_away(outbox: Path) -> list[tuple[str, str]]:
    """Empties the folder as a till would, so that a file that came twice would be seen twice."""
    arrived = []
    for path in visible(outbox):
        arrived.append((path.name, checksum(path)))
        path.unlink()
    return arrived


def demonstrate(sluice: str, home: Path) -> bool:
    shutil.copytree(PROJECT / "examples/relay", home)
    inbox, outbox = home / "datatrans/in", home / "datatrans/out"
    inbox.mkdir(parents=True)
    outbox.mkdir()
    sent = fill(inbox)

    with subprocess.Popen([sluice, "run", "--home", home], stderr=subprocess.DEVNULL) as host:
        while host.poll() is None and not visible(outbox):
            time.sleep(0.001)
        host.kill()
    arrived = take_away(outbox)
    print(f"2. The host is killed (SIGKILL) when {len(arrived)} have reached datatrans/out. A reader takes those away.")

    subprocess.run([sluice, "run", "--until-idle", "--home", home], stderr=subprocess.DEVNULL, check=True)
    later = take_away(outbox)
    print(f"3. Started again, it delivers {len(later)} more.")

    counts = collections.Counter(name for name, _ in arrived + later)
    lost, repeated = len(sent.keys() - counts.keys()), counts.total() - len(counts)
    changed = sum(digest != sent[name] for name, digest in arrived + later)
    print(f"4. By SHA-256: {lost} lost, {repeated} repeated, {changed} changed.\n")
    print(f"$ sluice history {min(sent)}", flush=True)
    subprocess.run([sluice, "history", min(sent), "--home", home], check=True)
    return lost + repeated + changed == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="sluice-demo-") as scratch:
        sys.exit(0 if demonstrate(sys.argv[1], Path(scratch, "home")) else 1)
