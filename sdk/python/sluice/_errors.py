"""The three kinds of error, and how they cross to the host and back."""
import ctypes
import errno
import os
import socket
import traceback
from collections.abc import Callable
from typing import Any

from . import _abi


class Error(Exception):
    """Its kind decides what becomes of the input. Any other exception counts as `Failed`, and brings its traceback."""

    status = _abi.FAILED


class Invalid(Error):
    """This input can never work. It is parked at once."""

    status = _abi.INVALID


class Unavailable(Error):
    """Something is down or full. The input waits for as long as it takes."""

    status = _abi.UNAVAILABLE


class Failed(Error):
    """Anything else. The input is tried a few more times, and then parked."""


# A disk that is full or a network that is down is not the input's fault.
OUTAGES = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS, errno.ESTALE, errno.EHOSTDOWN, errno.EHOSTUNREACH,
           errno.ENETDOWN, errno.ENETUNREACH, errno.EMFILE, errno.ENFILE, socket.EAI_AGAIN}
BUSY_STATUSES = (429, 502, 503, 504)
MODULE_FOLDER = os.path.dirname(__file__)


class Paths:
    """Where the plugin's files are unpacked. A traceback names them as they lie in the author's folder."""

    code = ""


def call(function: Any, *arguments: Any) -> None:
    """Calls a function of the host that can fail, and raises its failure."""
    reason = ctypes.create_string_buffer(_abi.ERROR_SIZE)
    if status := function(*arguments, reason):
        kind = {_abi.INVALID: Invalid, _abi.UNAVAILABLE: Unavailable}.get(status, Failed)
        raise kind(reason.value.decode(errors="replace"))


def causes_of(failure: BaseException) -> list[BaseException]:
    """Clients such as urllib and requests raise an OSError of their own while they handle that of a socket."""
    causes = [failure]
    while isinstance(failure, OSError) and (cause := causes[-1].__cause__ or causes[-1].__context__):
        if cause in causes:
            break
        causes.append(cause)
    return causes


def is_outage(failure: BaseException) -> bool:
    status = getattr(getattr(failure, "response", None), "status_code", None) or getattr(failure, "status", None)
    if isinstance(failure, OSError) and status in BUSY_STATUSES:
        return True
    return any(isinstance(cause, (ConnectionError, TimeoutError)) or
               (isinstance(cause, OSError) and cause.errno in OUTAGES) for cause in causes_of(failure))


def describe(failure: BaseException) -> str:
    """The exception, and then as many of the innermost frames as the host has room for."""
    said = "".join(traceback.format_exception_only(type(failure), failure)).strip()[:600]
    if any(isinstance(cause, PermissionError) for cause in causes_of(failure)):
        said += (" (a plugin has only the rights that it declares with reads, writes, connects, listens and "
                 "starts_programs, and none while it is imported; see `sluice plugin show`)")
    frames = [frame for frame in traceback.extract_tb(failure.__traceback__)
              if not frame.filename.startswith((MODULE_FOLDER, "<frozen importlib"))]
    lines = [f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n    {(frame.line or "")[:200]}'
             for frame in frames[-30:]]
    while True:
        text = "\n".join([said, "Traceback (most recent call last):", *lines] if lines else [said])
        text = text.replace(Paths.code + os.sep, "") if Paths.code else text
        if not lines or len(text.encode(errors="replace")) < _abi.ERROR_SIZE:
            return text
        del lines[0]


def report(failure: BaseException, error: int) -> int:
    """Fills in a sluice_error, and gives the status."""
    if isinstance(failure, Error):
        status, reason = failure.status, str(failure) or type(failure).__name__
    elif is_outage(failure):
        status, reason = _abi.UNAVAILABLE, f"{type(failure).__name__}: {failure}"
    else:
        status, reason = _abi.FAILED, describe(failure)
    fitting = reason.replace("\0", " ").encode(errors="replace")[:_abi.ERROR_SIZE - 1].decode(errors="ignore").encode()
    ctypes.memmove(error, fitting + b"\0", len(fitting) + 1)
    return status


def guarded(function: Callable[..., None]) -> Callable[..., int]:
    """For a C caller, whose last argument is its sluice_error. ctypes would take an exception for success."""

    def for_c(*arguments: Any) -> int:
        status = _abi.FAILED
        try:
            function(*arguments[:-1])
            status = _abi.OK
        except BaseException as failure:
            try:
                status = report(failure, arguments[-1])
            except BaseException:
                ctypes.memmove(arguments[-1], b"an exception that cannot be shown\0", 34)
        return status

    return for_c
