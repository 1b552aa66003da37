"""A real PostgreSQL server on loopback, without privileges.

Debian's package starts a service when it is installed, so it is only unpacked here.
"""
import contextlib
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import psycopg2  # type: ignore[import]

from servers.file_servers import AS_SERVER, Served, hand_over, run, unpacked, workspace

PROGRAMS = "usr/lib/postgresql/15"
USER, PASSWORD = "till", "CANARY/p@ss"


class Postgres:
    """USER logs in with PASSWORD, and "admin", a superuser, with none."""

    def __init__(self, served: Served, durable: bool) -> None:
        self.port, self.private, self.data = served.port, served.private, served.root
        # The server's user may not be able to enter the build folder.
        package = unpacked("postgresql-15", f"{PROGRAMS}/bin/postgres").parents[5]
        for part in (PROGRAMS, "usr/share/postgresql"):
            shutil.copytree(package / part, self.private / part, ignore=shutil.ignore_patterns("bitcode", "man"))
        for path in (self.private, self.data):
            hand_over(path)
        run(*AS_SERVER, self.private / PROGRAMS / "bin/initdb", "-D", self.data, "-U", "admin", "-A", "trust",
            "-E", "UTF8", "--locale=C", "--no-sync", cwd=self.private)
        (self.data / "pg_hba.conf").write_text(
            "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        self.options = ["-c", "jit=off", "-c", f"fsync={'on' if durable else 'off'}"]
        self.databases = 0

    def start(self) -> None:
        command = [*AS_SERVER, self.private / PROGRAMS / "bin/postgres", "-D", self.data, "-h", "127.0.0.1",
                   "-p", self.port, "-k", "", *self.options]
        with open(self.private / "log", "ab") as log:
            self.process = subprocess.Popen(list(map(str, command)), cwd=self.data, stdout=log, stderr=log)
        while self.process.poll() is None:
            with contextlib.suppress(psycopg2.OperationalError):
                self.connect("postgres", "admin").close()
                return
            time.sleep(0.02)
        raise RuntimeError((self.private / "log").read_text())

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def connect(self, database: str, user: str = USER) -> Any:
        """Each statement commits by itself."""
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, dbname=database, user=user, password=PASSWORD,
                                      client_encoding="UTF8")
        connection.autocommit = True
        return connection

    def administer(self, statement: str, database: str = "postgres") -> None:
        with contextlib.closing(self.connect(database, "admin")) as connection:
            connection.cursor().execute(statement)

    def new_database(self) -> str:
        self.databases += 1
        self.administer(f"CREATE DATABASE shop{self.databases} OWNER {USER}")
        return f"shop{self.databases}"


@contextlib.contextmanager
def postgres(durable: bool = False) -> Iterator[Postgres]:
    with workspace() as served:
        server = Postgres(served, durable)
        server.start()
        try:
            server.administer(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")
            yield server
        finally:
            server.stop()
