"""A link to a loopback server that can freeze or break."""
import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from typing import TypeVar

Server = TypeVar("Server", bound=socketserver.BaseServer)


class Threaded(socketserver.ThreadingTCPServer):
    daemon_threads = True

    @property
    def port(self) -> int:
        return int(self.socket.getsockname()[1])

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients of these servers are killed and cut off on purpose."""


@contextlib.contextmanager
def in_background(server: Server) -> Iterator[Server]:
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class BadLink(Threaded):
    """Once `budget` more bytes have passed, it is down: it holds connections silent if `freezes`, or ends them.

    Each connection also ends once it has carried `lifetime` bytes. The next connection alone brings nothing more from
    the server once it has carried `next_stalls_at` bytes.
    """

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.far_port, self.budget, self.freezes = port, float("inf"), False
        self.lifetime = self.next_stalls_at = float("inf")
        self.passed = self.connections = self.faults = 0

    def mend(self) -> None:
        self.budget = float("inf")

    def finish_request(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        self.connections += 1
        left = self.lifetime
        until_stall, self.next_stalls_at = self.next_stalls_at, float("inf")
        with socket.create_connection(("127.0.0.1", self.far_port)) as far:
            for end in (request, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.budget > 0:
                for end in select.select([request, far] if until_stall > 0 else [request], [], [], 0.02)[0]:
                    if left <= 0 or not (piece := end.recv(int(min(left, 65536)))):
                        return
                    left -= len(piece)
                    until_stall -= len(piece)
                    self.passed += len(piece)
                    self.budget -= len(piece)
                    (far if end is request else request).sendall(piece)
            self.faults += 1
            while self.freezes and request.recv(65536):
                pass
