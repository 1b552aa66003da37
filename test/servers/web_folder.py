"""A folder behind HTTP or HTTPS, with as much of WebDAV as an adapter uses."""
import base64
import hashlib
import ssl
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote, urlsplit

from servers.bad_link import Threaded

PASSWORD = "CANARY/p@ss"


class Visit(BaseHTTPRequestHandler):
    server: "WebFolder"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def reply(self, status: int, body: bytes = b"", **headers: object) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def file(self, url: str) -> Path:
        return self.server.root.joinpath(*(name for name in unquote(urlsplit(url).path).split("/") if name != ".."))

    def serve(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append((self.command, self.path, dict(self.headers), self.body))
        if self.server.authorization not in (None, self.headers.get("Authorization")):
            self.reply(401, WWW_Authenticate="Basic")
        else:
            self.server.quirks.get(self.command, Visit.as_usual)(self)

    def as_usual(self) -> None:
        file = self.file(self.path)
        content = file.read_bytes() if file.is_file() else b""
        tag = f'"{hashlib.sha256(content).hexdigest()}"' if self.server.tags else None
        if self.command in ("PUT", "POST", "MKCOL"):
            file.mkdir() if self.command == "MKCOL" else file.write_bytes(self.body)
            self.reply(201, b"stored", Content_Type="text/plain")
        elif not file.exists():
            self.reply(404)
        elif self.headers.get("If-Match", tag) != tag:
            self.reply(412)
        elif self.command in ("DELETE", "MOVE"):
            file.unlink() if self.command == "DELETE" else file.rename(self.file(self.headers["Destination"]))
            self.reply(204)
        elif start := int(self.headers.get("Range", "bytes=0-")[6:-1]):
            self.reply(206, content[start:], ETag=tag, Content_Range=f"bytes {start}-{len(content) - 1}/{len(content)}")
        else:
            self.reply(200, content, ETag=tag)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_MOVE = do_MKCOL = do_PROPFIND = serve


class WebFolder(Threaded):
    """`quirks` replaces methods. `tls` is a certificate and its key."""

    def __init__(self, root: Path, tls: tuple[Path, Path] | None = None, tags: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.root, self.tags = root, tags
        self.quirks: dict[str, Callable[[Visit], None]] = {}
        self.heard: list[tuple[str, str, dict[str, str], bytes]] = []
        self.authorization: str | None = "Basic " + base64.b64encode(f"till:{PASSWORD}".encode()).decode()
        self.params: dict[str, object] = {"HttpUser": "till", "HttpPassword": PASSWORD}
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
            self.params["HttpCaFile"] = tls[0]

    def count(self, method: str) -> int:
        return sum(request[0] == method for request in self.heard)
