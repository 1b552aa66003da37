"""Passes one large file through Decrypt, Unpack, Exec, Pack and Encrypt, and measures the host's memory."""
import hashlib
import random
import shlex
import shutil
import subprocess
from pathlib import Path

from folder_site import FolderSite
from gnupg import gpg_home
from harness import params, wait_for

PACKERS = {"gzip": "gzip -1", "zip": "zip -q -1 - -", "zstd": "zstd -1"}


def peak_mebibytes(host):
    return int(Path(f"/proc/{host.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def send(site, gpg, name, mebibytes, packer):
    """Drops a packed, signed and encrypted file, half of which is noise. Gives the digest of its content."""
    partial, digest, noise = site.inbox / ".partial", hashlib.sha256(), random.Random(6)
    encrypt = shlex.join([*gpg.command, "-z", "0", "-r", "site@test", "--sign", "--encrypt", "--output", str(partial)])
    with subprocess.Popen(f"{PACKERS[packer]} | {encrypt}", shell=True, stdin=subprocess.PIPE) as writer:
        for _ in range(mebibytes):
            piece = noise.randbytes(1 << 19) + bytes(1 << 19)
            digest.update(piece)
            writer.stdin.write(piece)
    assert writer.returncode == 0
    partial.rename(site.inbox / name)
    return digest.hexdigest()


def receive(site, gpg, name):
    """Waits for the file, and gives the digest of its content."""
    wait_for(lambda: (site.outbox / name).exists() or "parked" in site.log(), 1800)
    decrypt = shlex.join([*gpg.command, "--quiet", "--decrypt", str(site.outbox / name)])
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", f"{decrypt} | zstd -d | sha256sum"], text=True)[:64]


def peaks(home, mebibytes, packer):
    """The host's peak in MiB after a file of 1 MiB, and after the large one."""
    site, found = FolderSite(home), []
    site.configure(f'<component name="scripts">{params(EnableScriptExecution="TRUE")}</component>')
    site.write("scripts/copy", "#!/bin/sh\nexec cat\n")
    (site.path / "scripts/copy").chmod(0o755)
    site.steps('<Decrypt Key="etc/site.key" SignedBy="etc/site.pub"/>', "<Unpack/>",
               '<Exec Script="copy" ScriptTimeout="20min"/>', '<Pack Format="zstd"/>', '<Encrypt To="etc/site.pub"/>',
               '<WriteFile DestinationPath="datatrans/out" DestinationName="{{header.ArchiveName}}"/>')
    try:
        with gpg_home() as gpg:
            gpg.new_key("site@test")
            site.write("etc/site.key", gpg.private_key())
            site.write("etc/site.pub", gpg.public_key())
            with site.running() as host:
                for name, size in (("small", 1), ("large", mebibytes)):
                    assert send(site, gpg, name, size, packer) == receive(site, gpg, name)
                    found.append(peak_mebibytes(host))
    finally:
        for folder in ("datatrans", "var"):
            shutil.rmtree(site.path / folder, ignore_errors=True)
    return found
