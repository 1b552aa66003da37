"""A run's headers and the plugin's state, as mappings."""
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from . import _abi
from ._errors import call
from ._host import Loan, gather

HeaderValue = str | int | float | bool
STRING, INTEGER, LONG, BOOLEAN, DOUBLE = range(5)


def to_header(name: str, value: HeaderValue) -> Any:
    if isinstance(value, bool):
        text, kind = str(value).lower(), BOOLEAN
    elif isinstance(value, (int, float)):
        text, kind = str(value), LONG if isinstance(value, int) else DOUBLE
    elif isinstance(value, str):
        text, kind = value, STRING
    else:
        raise TypeError(f"header {name} must be a text, a number or a truth value, and not {type(value).__name__}")
    return _abi.Header(_abi.to_str(name), _abi.to_str(text), kind)


def to_header_list(headers: Mapping[str, HeaderValue] | None) -> Any:
    """Headers that came from the host keep their types."""
    if isinstance(headers, (Headers, MessageHeaders)):
        items = [_abi.Header(_abi.to_str(name), _abi.to_str(text), kind) for name, text, kind in headers.typed()]
    else:
        items = [to_header(name, value) for name, value in (headers or {}).items()]
    return _abi.HeaderList((_abi.Header * len(items))(*items), len(items))


def from_header(header: Any) -> tuple[str, str, int]:
    return _abi.text_of(header.name), _abi.text_of(header.value), header.type


class Headers(MutableMapping[str, str]):
    """Names match in any letter case. A value is read as text, and keeps the type with which it was set."""

    def __init__(self, loan: Loan) -> None:
        self._loan = loan

    def typed(self) -> list[tuple[str, str, int]]:
        found: list[tuple[str, str, int]] = []
        header = _abi.Header()
        while self._loan.api.header_at(self._loan.handle, len(found), header):
            found.append(from_header(header))
        return found

    def __getitem__(self, name: str) -> str:
        header = _abi.Header()
        if not self._loan.api.find_header(self._loan.handle, _abi.to_str(name), header):
            raise KeyError(name)
        return _abi.text_of(header.value)

    def __setitem__(self, name: str, value: HeaderValue) -> None:
        call(self._loan.api.set_header, self._loan.handle, to_header(name, value))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._loan.api.remove_header(self._loan.handle, _abi.to_str(name))

    def __iter__(self) -> Iterator[str]:
        return iter([name for name, _, _ in self.typed()])

    def __len__(self) -> int:
        return len(self.typed())

    def __repr__(self) -> str:
        return repr(dict(self))


class MessageHeaders(Mapping[str, str]):
    """Those of a message that was taken or browsed. Names match in any letter case."""

    def __init__(self, given: Any) -> None:
        self._by_name = {one[0].lower(): one for one in map(from_header, given.items[:given.count])}

    def typed(self) -> list[tuple[str, str, int]]:
        return list(self._by_name.values())

    def __getitem__(self, name: str) -> str:
        return self._by_name[name.lower()][1]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _, _ in self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return repr(dict(self))


class State(MutableMapping[str, str]):
    """The plugin's own small values, which commit with the run. To set an empty text removes the key."""

    def __init__(self, loan: Loan, plugin: str) -> None:
        self._loan = loan
        self._prefix = plugin + "/"

    def __getitem__(self, key: str) -> str:
        value = b"".join(gather(self._loan.api.get_state, self._loan.handle, _abi.to_str(self._prefix + key)))
        if not value:
            raise KeyError(key)
        return value.decode(errors="surrogateescape")

    def __setitem__(self, key: str, value: str) -> None:
        if not isinstance(value, str):
            raise TypeError(f"the state holds texts, and {key} was given {type(value).__name__}")
        call(self._loan.api.set_state, self._loan.handle, _abi.to_str(self._prefix + key), _abi.to_str(value))

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self[key] = ""

    def __iter__(self) -> Iterator[str]:
        keys = gather(self._loan.api.list_state, self._loan.handle, _abi.to_str(self._prefix))
        return (key.decode(errors="surrogateescape").removeprefix(self._prefix) for key in keys)

    def __len__(self) -> int:
        return sum(1 for _ in self)
