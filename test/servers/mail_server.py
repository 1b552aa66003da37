"""A real SMTP server on loopback, which keeps the letters that it is given."""
import contextlib
import email
import email.policy
import ssl
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from servers.file_servers import free_port

USER, PASSWORD = "shop", "CANARY/p@ss"


def make_certificate(path: Path) -> Path:
    """Writes a key and its certificate for 127.0.0.1."""
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1 -keyout -"
    path.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    return path


class MailServer:
    """Each letter has its `recipients`, and its bytes as `raw`. `refusals` has the replies to certain addresses."""

    def __init__(self, certificate: Path) -> None:
        self.certificate, self.port = certificate, free_port()
        self.letters: list[Any] = []
        self.logins: list[tuple[str, str]] = []
        self.refusals = {"closed@example.com": "550 No such mailbox"}
        self.reply_to_data = "250 OK"

    async def handle_RCPT(self, server: Any, session: Any, envelope: Any, address: str, options: Any) -> str:
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        if self.reply_to_data.startswith("2"):
            letter: Any = email.message_from_bytes(envelope.content, policy=email.policy.default)
            letter.recipients, letter.raw = envelope.rcpt_tos, envelope.content
            self.letters.append(letter)
        return self.reply_to_data

    def authenticate(self, server: Any, session: Any, envelope: Any, mechanism: str, login: Any) -> AuthResult:
        self.logins.append((login.login.decode(), login.password.decode()))
        return AuthResult(success=self.logins[-1] == (USER, PASSWORD), handled=False)

    @contextlib.contextmanager
    def serving(self, security: str = "STARTTLS") -> Iterator[None]:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate)
        options: dict[str, dict[str, Any]] = {
            "STARTTLS": {"tls_context": tls, "require_starttls": True, "auth_required": True},
            "TLS": {"ssl_context": tls, "auth_require_tls": False, "auth_required": True},
            "NONE": {"auth_require_tls": False},
        }
        controller = Controller(self, "127.0.0.1", self.port, server_hostname="mail", authenticator=self.authenticate,
                                ready_timeout=60, data_size_limit=1 << 28, **options[security])
        controller.start()
        try:
            yield
        finally:
            controller.stop()
