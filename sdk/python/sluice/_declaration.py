"""What the host is told of an activity or an adapter: all of it comes from its signature and its docstring."""
import dataclasses
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from ._errors import Invalid
from ._parameters import Parameter, parameter_for


@dataclasses.dataclass(frozen=True)
class Docstring:
    summary: str
    details: str
    helps: dict[str, str]

    @staticmethod
    def of(target: Callable[..., Any]) -> "Docstring":
        """The first paragraph is the summary. In a section `Args:`, each argument has a line `name: its help`."""
        text = inspect.cleandoc(target.__doc__ or "")
        # A dataclass without a docstring is given its signature as one.
        text = "" if text.startswith(target.__name__ + "(") else text
        helps: dict[str, str] = {}
        if section := re.search(r"^(?:Args|Attributes):\n((?:[ \t]+.*\n?|\n)*)", text, re.MULTILINE):
            for entry in re.split(r"\n(?=\S)", inspect.cleandoc("\n" + section[1])):
                name, _, help = entry.partition(":")
                helps[name.partition("(")[0].strip()] = " ".join(help.split())
            text = text[:section.start()] + text[section.end():]
        summary, _, details = text.strip().partition("\n\n")
        return Docstring(" ".join(summary.split()), details.strip(), helps)


@dataclasses.dataclass(frozen=True)
class Declaration:
    target: Callable[..., Any]
    name: str
    docstring: Docstring
    parameters: Sequence[Parameter]
    takes: int = 0
    gives: int = 0
    short_name: str = ""
    at_least_once: bool = False
    own_topics: bool = False


def usual_name(plugin: str, target: Callable[..., Any]) -> str:
    """The function append_line of the plugin acme is ACME_APPEND_LINE, and so is its class AppendLine."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", target.__name__)
    return f"{plugin}_{words}".replace("-", "_").upper()


def require_plain(function: Any, what: str) -> None:
    """To call one of these only makes an object, so its work would be taken for done."""
    if any(test(function) for test in (inspect.iscoroutinefunction, inspect.isgeneratorfunction,
                                       inspect.isasyncgenfunction)):
        raise Invalid(f"{what} must be a plain function, without `async` or `yield`")


def declare(target: Callable[..., Any], name: str, method: str, **facts: Any) -> Declaration:
    """A class must have that method, and its constructor takes the parameters. A function takes them after the run."""
    try:
        arguments = list(inspect.signature(target, eval_str=True).parameters.values())
        if isinstance(target, type):
            if not callable(getattr(target, method, None)):
                raise Invalid(f"it lacks the method {method}(self, run)")
            for known in ("run", "start", "poll", "next", "read", "settle", "close"):
                require_plain(getattr(target, known, None), known)
        elif not arguments or getattr(arguments.pop(0).annotation, "__name__", "") != "Run":
            raise Invalid("its first argument must be `run: sluice.Run`")
        require_plain(target, "it")
        docstring = Docstring.of(target)
        parameters = [parameter_for(argument, docstring.helps.get(argument.name, "")) for argument in arguments]
    except Invalid as mistake:
        raise Invalid(f"{target.__name__}: {mistake}") from None
    return Declaration(target, name, docstring, parameters, **facts)
