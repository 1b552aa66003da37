"""From the annotations of a function to the parameters that the host checks, and from the host's values back."""
import dataclasses
import decimal
import enum
import inspect
import math
import typing
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from ._errors import Invalid

TEXT, INTEGER, BOOLEAN, CHOICE, QUEUE, TOPIC, PATH, MILLISECONDS = range(8)
REQUIRED, NUMBERED, PREFIXED = 1, 8, 16


@dataclasses.dataclass(frozen=True)
class Mark:
    """Says more of a parameter, as in `Annotated[str, OPEN]`."""

    flags: int = 0
    meanings: int = 0
    type: int | None = None


@dataclasses.dataclass(frozen=True)
class Range:
    """The least and the greatest value of a whole number, as in `Annotated[int, Range(1, 9)]`."""

    least: int
    greatest: int


OPEN = Mark(flags=256)
"""A header of its name sets it, and a short step may write {{...}} in it."""
INSERTS = Mark(flags=1024)
"""A short step may write {{...}} in it."""
CONTENT = Mark(flags=512)
"""The text inside a short step's element gives it."""

Secret = Annotated[str, Mark(flags=2)]
Queue = Annotated[str, Mark(type=QUEUE)]
Topic = Annotated[str, Mark(type=TOPIC)]
Folder = Annotated[Path, Mark(meanings=8)]

Reader = Callable[[str, int], object]
"""Makes a value from the text and the number that the host gives."""


@dataclasses.dataclass
class Parameter:
    argument: str
    name: str
    help: str
    type: int = TEXT
    flags: int = 0
    meanings: int = 0
    fallback: str = ""
    choices: tuple[str, ...] = ()
    range: Range = Range(0, 0)
    read: Reader = lambda text, _: text
    is_optional: bool = False
    has_default: bool = False


def _number_reader(name: str, kind: Callable[[str], Any]) -> Reader:
    def read(text: str, _: int) -> object:
        try:
            if math.isfinite(value := kind(text)):
                return value
        except (ValueError, decimal.InvalidOperation):
            pass
        raise Invalid(f'{name}: "{text}" is not a number such as 12.5')

    return read


def _apply_plain(parameter: Parameter, hint: Any) -> None:
    plain: dict[object, tuple[int, Reader]] = {
        str: (TEXT, lambda text, _: text),
        int: (INTEGER, lambda _, number: number),
        bool: (BOOLEAN, lambda _, number: bool(number)),
        float: (TEXT, _number_reader(parameter.name, float)),
        decimal.Decimal: (TEXT, _number_reader(parameter.name, decimal.Decimal)),
        Path: (PATH, lambda text, _: Path(text)),
        timedelta: (MILLISECONDS, lambda _, number: timedelta(milliseconds=number)),
    }
    options: Sequence[object] = ()
    if typing.get_origin(hint) is Literal:
        options = typing.get_args(hint)
    elif isinstance(hint, type) and issubclass(hint, enum.Enum):
        options = list(hint)
    if options:
        parameter.type, parameter.read = CHOICE, lambda _, number: options[number]
        parameter.choices = tuple(map(_spelled, options))
    elif hint in plain:
        parameter.type, parameter.read = plain[hint]
    else:
        raise Invalid(f"the type of {parameter.argument} is {hint!r}, which no flow can give")


def _apply(parameter: Parameter, hint: Any) -> None:
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    repeats = parameter.flags & (NUMBERED | PREFIXED)
    if origin is Annotated:
        _apply(parameter, inner[0])
        for mark in inner[1:]:
            if isinstance(mark, Mark):
                parameter.flags |= mark.flags
                parameter.meanings |= mark.meanings
                parameter.type = parameter.type if mark.type is None else mark.type
            elif isinstance(mark, Range) and parameter.type != INTEGER:
                raise Invalid(f"{parameter.argument} is no whole number, so it can have no Range")
            elif isinstance(mark, Range):
                parameter.range = mark
    elif origin in (typing.Union, UnionType) and len(inner) == 2 and NoneType in inner:
        parameter.is_optional = True
        _apply(parameter, next(one for one in inner if one is not NoneType))
    elif origin in (list, Sequence) and not repeats:
        parameter.flags |= NUMBERED
        _apply(parameter, inner[0])
    elif origin is dict and inner[0] is str and not repeats:
        parameter.flags |= PREFIXED
        _apply(parameter, inner[1])
    else:
        _apply_plain(parameter, hint)


def _spelled(value: object) -> str:
    """As a flow would write it."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, timedelta):
        return str(value // timedelta(milliseconds=1))
    return str(value).upper() if isinstance(value, bool) else str(value)


def parameter_for(argument: inspect.Parameter, help: str) -> Parameter:
    """The argument `most_bytes` is the parameter MostBytes."""
    if argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
        raise Invalid(f"{argument} cannot be given by its name")
    if argument.annotation is argument.empty:
        raise Invalid(f"{argument.name} needs a type, as in `{argument.name}: str`")
    name = "".join(word[:1].upper() + word[1:] for word in argument.name.split("_"))
    if name.lower() in ("name", "when", "timeout"):
        raise Invalid(f"{argument.name} needs another name, since {name} means something for every step")
    parameter = Parameter(argument.name, name, help, has_default=argument.default is not argument.empty)
    _apply(parameter, argument.annotation)
    if parameter.flags & (NUMBERED | PREFIXED):
        return parameter
    if not parameter.has_default and not parameter.is_optional:
        parameter.flags |= REQUIRED
    elif isinstance(argument.default, (str, int, float, decimal.Decimal, Path, timedelta, enum.Enum)):
        parameter.fallback = _spelled(argument.default)
    return parameter


def arguments_from(parameters: Sequence[Parameter], values: Sequence[tuple[int, str, str, int]]) -> dict[str, Any]:
    """Each value has its parameter's place, its suffix, its text and its number."""
    arguments: dict[str, Any] = {}
    for place, suffix, text, number in values:
        parameter = parameters[place]
        value = parameter.read(text, number)
        if parameter.flags & NUMBERED:
            arguments.setdefault(parameter.argument, []).append(value)
        elif parameter.flags & PREFIXED:
            arguments.setdefault(parameter.argument, {})[suffix] = value
        else:
            arguments[parameter.argument] = value
    for parameter in parameters:
        if not parameter.has_default:
            empty: object = [] if parameter.flags & NUMBERED else {} if parameter.flags & PREFIXED else None
            arguments.setdefault(parameter.argument, None if parameter.is_optional else empty)
    return arguments
