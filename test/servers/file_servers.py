"""Real FTP and SSH servers on loopback, each with a folder of its own and without privileges.

Debian's packages of these servers start a service when they are installed, so they are only unpacked here.
"""
import collections
import contextlib
import errno
import fcntl
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("SLUICE_BUILD", Path(__file__).resolve().parents[2] / "build"))
NOBODY = 65534
AS_SERVER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if os.getuid() == 0 else []
UID, GID = (NOBODY, NOBODY) if AS_SERVER else (os.getuid(), os.getgid())


@dataclass
class Served:
    root: Path  # what the server serves, and where a login begins
    port: int
    params: dict[str, Any]  # those of a step or adapter that reaches it
    private: Path  # its keys, settings and log

    def log(self) -> str:
        return (self.private / "log").read_text(errors="replace")


def run(*words: Any, cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed: {done.stderr}")
    return done.stdout


def unpacked(packages: str, program: str) -> Path:
    """A program from Debian packages, whose names are separated by blanks."""
    folder = BUILD / "file-servers"
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / program).exists():
            apt = ["apt-get", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
            run(*apt, "update")
            run(*apt, "download", *packages.split(), cwd=folder)
            for archive in list(folder.glob("*.deb")):
                run("dpkg", "-x", archive, folder)
                archive.unlink()
    return folder / program


def from_conda_forge(package: str, program: str) -> Path:
    """A program of a conda-forge package, such as "rabbitmq-server=4". It is missing if it cannot be had."""
    folder = BUILD / "conda" / package.replace("=", "-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / program).exists() and shutil.which("micromamba"):
            subprocess.run(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", package],
                           stdin=subprocess.DEVNULL, capture_output=True)
    return folder / program


_claimed_ports: collections.deque[socket.socket] = collections.deque()


def free_port() -> int:
    """A port for a server that starts later.

    Any connection could take one of the kernel's choice meanwhile, so this lies below those. Tests that run side by
    side keep off each other's by holding a local socket that is named after the port.
    """
    while len(_claimed_ports) > 50:
        _claimed_ports.popleft().close()
    while True:
        port, claim = 10_000 + secrets.randbelow(22_000), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0sluice-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claimed_ports.append(claim)
            return port


def hand_over(path: Path) -> None:
    """Makes a file or folder the server's own."""
    os.chown(path, UID, GID, follow_symlinks=False)


def certificate(folder: Path, name: str = "IP:127.0.0.1") -> tuple[Path, Path]:
    """A self-signed certificate and its key."""
    public, key = folder / "certificate.pem", folder / "key.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
        "-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", key, "-out", public)
    return public, key


@contextlib.contextmanager
def workspace(root: Path | None = None) -> Iterator[Served]:
    """Outside the test's own folder, which only the test's user can enter. `root` is another folder to serve."""
    with tempfile.TemporaryDirectory(prefix="sluice-server-") as name:
        private = Path(name).resolve()
        root = root or private / "files"
        root.mkdir(exist_ok=True)
        hand_over(root)
        yield Served(root, free_port(), {}, private)


@contextlib.contextmanager
def serving(served: Served, command: list[Any], env: dict[str, str] | None = None,
            as_root: bool = False) -> Iterator[Served]:
    for path in (served.private, *served.private.iterdir()):
        hand_over(path)
    with open(served.private / "log", "ab") as log:
        words = [*([] if as_root else AS_SERVER), *map(str, command)]
        server = subprocess.Popen(words, cwd=served.root, env={**os.environ, **(env or {})},
                                  stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        for _ in range(6000):
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", served.port)):
                break
            with contextlib.suppress(subprocess.TimeoutExpired):
                raise RuntimeError(f"the server ended with status {server.wait(0.01)}: {served.log()}")
        yield served
    finally:
        server.kill()
        server.wait()


@contextlib.contextmanager
def openssh(sftp_options: str = "", largest_file: int = -1, key_type: str = "ed25519",
            **more: str) -> Iterator[Served]:
    """The account "till" takes `password` and the key `client`, both in the private folder. `more` is for sshd."""
    with workspace() as served:
        private, password = served.private, secrets.token_hex(12)
        for key in ("host", "client"):
            run("ssh-keygen", "-q", "-t", *key_type.split(), "-N", "", "-f", private / key)
        shutil.copy(unpacked("openssh-server", "usr/sbin/sshd"), private)
        (private / "password").write_text(password)
        hashed = run("openssl", "passwd", "-6", "-in", private / "password").strip()
        (private / "passwd").write_text(f"till:{hashed}:{UID}:{GID}::{served.root}:/bin/sh\n")
        (private / "group").write_text(f"till:x:{GID}:\n")
        settings = [f"ListenAddress 127.0.0.1:{served.port}", f"HostKey {private}/host", "PidFile none",
                    f"AuthorizedKeysFile {private}/client.pub", "StrictModes no", "UsePAM no", "MaxStartups 100",
                    "DisableForwarding yes", f"Subsystem sftp internal-sftp {sftp_options}"]
        settings += [f"{name} {value}" for name, value in more.items()]
        (private / "sshd_config").write_text("\n".join(settings) + "\n")
        served.params = {"SshServer": "127.0.0.1", "SshServerPort": served.port, "SshUser": "till",
                         "SshKeyFile": private / "client",
                         "SshHostKey": run("ssh-keygen", "-lf", private / "host.pub").split()[1]}
        users = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": f"{private}/passwd",
                 "NSS_WRAPPER_GROUP": f"{private}/group"}
        limited = ["env", "--ignore-signal=XFSZ", "prlimit", f"--fsize={largest_file}"]
        with serving(served, [*limited, private / "sshd", "-D", "-e", "-f", private / "sshd_config"], users):
            yield served


@contextlib.contextmanager
def vsftpd(tls: str = "NONE", root: Path | None = None, **more: str) -> Iterator[Served]:
    """Anonymous, with SIZE, MDTM and LIST but no MLSD. `more` has further lines of vsftpd.conf, which prevail."""
    with workspace(root) as served:
        private = served.private
        shutil.copy(unpacked("vsftpd", "usr/sbin/vsftpd"), private)
        settings = ["listen=YES", "listen_address=127.0.0.1", f"listen_port={served.port}", "background=NO",
                    "run_as_launching_user=YES", "seccomp_sandbox=NO", "isolate=NO", "isolate_network=NO",
                    "anonymous_enable=YES", "write_enable=YES", "anon_upload_enable=YES", "anon_umask=022",
                    "anon_mkdir_write_enable=YES", "anon_other_write_enable=YES", f"anon_root={served.root}",
                    "ftp_username=nobody", "max_per_ip=0", "max_clients=0"]
        served.params = {"FtpServer": "127.0.0.1", "FtpServerPort": served.port}
        if tls != "NONE":
            public, key = certificate(private)
            settings += ["ssl_enable=YES", "allow_anon_ssl=YES", "force_anon_logins_ssl=YES", "force_anon_data_ssl=YES",
                         f"rsa_cert_file={public}", f"rsa_private_key_file={key}",
                         f"implicit_ssl={'YES' if tls == 'IMPLICIT' else 'NO'}"]
            served.params |= {"FtpTls": tls, "FtpCaFile": public}
        settings += [f"{name}={value}" for name, value in more.items()]
        (private / "vsftpd.conf").write_text("\n".join(settings) + "\n")
        with serving(served, [private / "vsftpd", private / "vsftpd.conf"]):
            yield served


@contextlib.contextmanager
def pure_ftpd(*options: str) -> Iterator[Served]:
    """With a login, and with MLSD. Only root can start it; a session then runs without privileges."""
    with workspace() as served:
        private, password = served.private, secrets.token_hex(12)
        program = unpacked("pure-ftpd", "usr/sbin/pure-ftpd")
        (private / "password").write_text(password)
        hashed = run("openssl", "passwd", "-6", "-in", private / "password").strip()
        (private / "users").write_text(f"till:{hashed}:{UID}:{GID}::{served.root}/./::::::::::::\n")
        run(unpacked("pure-ftpd-common", "usr/bin/pure-pw"), "mkdb", private / "users.pdb", "-f", private / "users")
        served.params = {"FtpServer": "127.0.0.1", "FtpServerPort": served.port, "FtpUser": "till",
                         "FtpPassword": password}
        command = [program, "-S", f"127.0.0.1,{served.port}", "-l", f"puredb:{private}/users.pdb", "-g",
                   private / "pid", "-f", "none", "-E", "-H", *options]
        with serving(served, command, as_root=True):
            yield served


@contextlib.contextmanager
def pyftpdlib(password: str = "p@ss/word") -> Iterator[Served]:
    """With a login, and with MLSD."""
    with workspace() as served:
        served.params = {"FtpServer": "127.0.0.1", "FtpServerPort": served.port, "FtpUser": "till",
                         "FtpPassword": password}
        command = ["/usr/bin/python3", "-m", "pyftpdlib", "-i", "127.0.0.1", "-p", served.port, "-w", "-d", served.root,
                   "-u", "till", "-P", password]
        with serving(served, command):
            yield served
