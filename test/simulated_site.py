"""Writes a site's letters as plugins/fleet/protocol.hpp has them, without a host."""
import base64
import hashlib
from collections.abc import Iterator

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

Field = bytes | str | int


def base_128(number: int) -> bytes:
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes(digits) + bytes([number])


def record(*fields: Field) -> bytes:
    encoded = (field if isinstance(field, bytes) else str(field).encode() for field in fields)
    return b"".join(base_128(len(field)) + field for field in encoded)


def read_base_128(data: bytes, place: int) -> tuple[int, int]:
    """The number, and the place after it."""
    number = shift = 0
    while data[place] >= 0x80:
        number, shift, place = number | (data[place] & 0x7f) << shift, shift + 7, place + 1
    return number | data[place] << shift, place + 1


def fields_of(data: bytes) -> Iterator[bytes]:
    place = 0
    while place < len(data):
        length, place = read_base_128(data, place)
        yield data[place:place + length]
        place += length


def public_half(key: Ed25519PrivateKey) -> str:
    raw = key.public_key().public_bytes(serialization.Encoding.Raw, serialization.PublicFormat.Raw)
    return base64.b64encode(raw).decode()


def seal(key: Ed25519PrivateKey, statement: bytes) -> str:
    return f"sluice-signature-1 {public_half(key)} {base64.b64encode(key.sign(statement)).decode()}"


# What a real site's report says of its plugins, so that these are no smaller.
PLUGINS = record(*(record(f"plugin-{number}", "0.1.0", "ACTIVE") for number in range(30)))


class SimulatedSite:
    def __init__(self, ticket: str) -> None:
        name, _, _, pem = list(fields_of(base64.b64decode(ticket.split(":")[2])))[:4]
        self.name, self.key = name.decode(), Ed25519PrivateKey.generate()
        self.box_key = public_half(self.key)
        ticket_key = serialization.load_pem_private_key(pem, None)
        assert isinstance(ticket_key, Ed25519PrivateKey)
        self.proof = seal(ticket_key, record("sluice box of a site", self.name, self.box_key))

    def letter(self, kind: str, note: bytes, body: bytes, claims_to_be: str = "") -> dict[str, str]:
        """The headers for this body."""
        name = claims_to_be or self.name
        digest = hashlib.sha256(body).digest()
        statement = record("sluice letter to head office", name, self.box_key, kind, note, digest)
        return {"LocationId": name, "FleetKind": kind, "FleetNote": base64.b64encode(note).decode(),
                "FleetSeal": seal(self.key, statement), "FleetProof": self.proof}

    def report(self, as_of: int, interval: int, reason: str = "", life: str = "first") -> bytes:
        """The body of a report. With a reason, the site is unhealthy."""
        health: list[Field] = [2, 1, reason] if reason else [0, 0]
        feature = record("pricing", "1.0", "", 0, "", 0, "", 0, 0, 0, 0, "", 0)
        return record(life, as_of, interval, *health, 0, 0, 0, 0, "0.1.0", PLUGINS, 1, feature)


def time_in_hello(note: str) -> int:
    return int(next(fields_of(base64.b64decode(note))))
