"""A body stays in the host. Only the bytes that the plugin reads or writes come here, a piece at a time."""
import contextlib
import io
import os
import shutil
from collections.abc import Iterator
from typing import Any, BinaryIO, TextIO, cast

from . import _abi
from ._errors import Invalid, call
from ._host import Loan, gather

PIECE = 256 * 1024
USUAL_LIMIT = 16 * 1024 * 1024
BYTE_ORDER_MARK = "\ufeff"


class Body:
    """Bytes of any size."""

    def __init__(self, loan: Loan, handle: int | None = None) -> None:
        """Without a handle, it is a new and empty one."""
        self._loan = loan
        self._is_new = False
        self._address: int = handle or loan.new_body()
        self._is_new = handle is None
        self._api = _abi.table_of(self._address, _abi.BodyApi)

    def __del__(self) -> None:
        # The collector can run in the middle of another call, so the body is freed when the next one is made.
        if self._is_new:
            self._loan.unused_bodies.append(self._address)

    @property
    def _handle(self) -> int:
        return self._loan.handle and self._address

    def __len__(self) -> int:
        return int(self._api.length(self._handle))

    def _piece(self, offset: int, length: int) -> bytes:
        return b"".join(gather(self._api.read, self._handle, offset, length))

    def _snapshot(self) -> "Body":
        """It shares the bytes, and keeps them whatever becomes of this body."""
        snapshot = Body(self._loan)
        snapshot.append(self)
        return snapshot

    # Reading. Each of these reads the body as it is at the call.

    def chunks(self) -> Iterator[bytes]:
        """All of it, in pieces of up to 256 KiB."""
        snapshot = self._snapshot()
        return (snapshot._piece(offset, PIECE) for offset in range(0, len(snapshot), PIECE))

    def open(self) -> BinaryIO:
        """A file to read, which can seek."""
        return cast(BinaryIO, io.BufferedReader(_Reader(self._snapshot()), PIECE))

    def lines(self, encoding: str = "utf-8") -> Iterator[str]:
        """Each with the end that it has, as `csv.reader` wants them. Invalid if it is not in that encoding."""
        return _lines_of(self.open(), encoding)

    def read(self, limit: int = USUAL_LIMIT) -> bytes:
        """All of it at once. Invalid if it is longer than the limit."""
        if len(self) > limit:
            raise Invalid(f"the body has {len(self)} bytes, and the limit is {limit}")
        return self._piece(0, _abi.ALL)

    def text(self, encoding: str = "utf-8", limit: int = USUAL_LIMIT) -> str:
        with _decoding(encoding):
            return self.read(limit).decode(encoding).removeprefix(BYTE_ORDER_MARK)

    # Writing. A text is written as UTF-8.

    def append(self, content: "Content") -> None:
        """Another body is shared, and not copied."""
        if isinstance(content, Body):
            call(self._api.append_body, self._handle, content._handle, 0, _abi.ALL)
        elif isinstance(content, (str, bytes, bytearray, memoryview)):
            call(self._api.append, self._handle, _abi.to_str(content if isinstance(content, str) else bytes(content)))
        else:
            raise TypeError(f"a body takes bytes, a text or a body, and not {type(content).__name__}")

    def append_file(self, path: str | os.PathLike[str]) -> None:
        """Its bytes are copied, so the file may be changed or removed at once."""
        with open(path, "rb") as file:
            shutil.copyfileobj(file, _Writer(self), PIECE)

    def clear(self) -> None:
        self._api.clear(self._handle)

    def assign(self, content: "Content") -> None:
        if content is not self:
            self.clear()
            self.append(content)

    @contextlib.contextmanager
    def rewrite(self) -> Iterator[BinaryIO]:
        """Gives a file to write, which becomes the body if the block ends well. Until then the old one can be read."""
        fresh = Body(self._loan)
        with io.BufferedWriter(_Writer(fresh), PIECE) as file:
            yield cast(BinaryIO, file)
        self.assign(fresh)

    @contextlib.contextmanager
    def rewrite_text(self, encoding: str = "utf-8") -> Iterator[TextIO]:
        """The same for text. Line ends are written as they are given."""
        with self.rewrite() as binary, io.TextIOWrapper(binary, encoding, newline="") as file:
            yield file


Content = bytes | bytearray | memoryview | str | Body


def _lines_of(file: BinaryIO, encoding: str) -> Iterator[str]:
    with _decoding(encoding):
        lines = io.TextIOWrapper(file, encoding, newline="")
        if first := lines.readline().removeprefix(BYTE_ORDER_MARK):
            yield first
        yield from lines


@contextlib.contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as failure:
        wrong = failure.object[failure.start:failure.end].hex(" ")
        before = failure.object[max(failure.start - 30, 0):failure.start].decode(encoding, errors="ignore")
        raise Invalid(f"the body is not in {encoding}: it has the bytes {wrong} "
                      f"{f'after {before!r}' if before else 'at its start'}") from None
    except UnicodeError as failure:
        raise Invalid(f"the body is not in {encoding}: {failure}") from None


class _Reader(io.RawIOBase):
    def __init__(self, body: Body) -> None:
        self._body = body
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: len(self._body)}[whence]
        if position < 0:
            raise OSError(f"there is no position {position} in a body")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        piece = self._body._piece(self._position, len(buffer))
        buffer[:len(piece)] = piece
        self._position += len(piece)
        return len(piece)


class _Writer(io.RawIOBase):
    def __init__(self, body: Body) -> None:
        self._body = body

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._body.append(data)
        return len(data)
