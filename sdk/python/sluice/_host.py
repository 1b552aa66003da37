"""The host, and the lifetime of what it lends."""
import ctypes
import logging
import threading
from typing import Any

from . import _abi
from ._errors import Failed, call, guarded


@_abi.Write  # type: ignore[misc]
@guarded
def _gather(pieces: int, piece: Any) -> None:
    target: Any = ctypes.cast(pieces, ctypes.py_object).value
    target.append(_abi.bytes_of(piece))


def gather(function: Any, *arguments: Any) -> list[bytes]:
    """Calls a function of the host whose last argument is a sink, and gives what it has written to that."""
    pieces: list[bytes] = []
    call(function, *arguments, _abi.Sink(id(pieces), _gather))
    return pieces


class Host:
    def __init__(self, plugin: str, handle: int) -> None:
        self.plugin = plugin
        self.handle = handle
        self.api = _abi.table_of(handle, _abi.HostApi)

    def extension(self, name: str, kind: Any) -> Any:
        return kind.from_address(self.api.extension(self.handle, _abi.to_str(name)))

    def site(self, fact: int) -> str:
        return b"".join(gather(self.api.site, self.handle, fact)).decode(errors="surrogateescape")


class LogHandler(logging.Handler):
    """Has what the plugin logs appear in the host's log, at the same level."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def emit(self, record: logging.LogRecord) -> None:
        level = sum(record.levelno >= least for least in (logging.INFO, logging.WARNING, logging.ERROR))
        for line in self.format(record).splitlines():
            self._host.api.log(self._host.handle, level, _abi.to_str(line.encode(errors="replace")))


class Loan:
    """A run is the plugin's for one call, on that call's thread. To use it otherwise is an error, and not a crash."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._thread: int | None = threading.get_ident()
        self.api = _abi.table_of(handle, _abi.RunApi)
        self._new_bodies: set[int] = set()
        self.unused_bodies: list[int] = []

    @property
    def handle(self) -> int:
        if self._thread != threading.get_ident():
            raise Failed("a run, and its headers, state and bodies, can be used only during the call that was given "
                         "the run, and on its thread")
        return self._handle

    def new_body(self) -> int:
        handle = self.handle
        while self.unused_bodies:
            self._new_bodies.remove(unused := self.unused_bodies.pop())
            self.api.free_body(handle, unused)
        self._new_bodies.add(body := int(self.api.new_body(handle)))
        return body

    def end(self) -> None:
        """A run may call the plugin for a million items, so new bodies are not left for the host to free."""
        for body in self._new_bodies:
            self.api.free_body(self._handle, body)
        self._thread = None
