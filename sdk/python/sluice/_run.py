"""One trigger on its way through its flows."""
import ctypes
import dataclasses
import enum
import itertools
import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from . import _abi
from ._abi import to_str
from ._body import Body, Content
from ._errors import call, guarded
from ._host import Host, Loan
from ._values import Headers, HeaderValue, MessageHeaders, State, to_header_list

TOPIC, FLOW, STEP, SOURCE, QUEUE, ITEM = range(6)
HOME, LOCATION_ID = range(2)
CREATION_MODES = {"overwrite": 0, "append": 1, "create": 2}


class Kind(enum.IntFlag):
    """What passes between two steps."""

    NONE = 1
    EVENT = 2
    MESSAGE = 4
    FILE = 8
    ROWS = 16
    TEXT = 32


class Decision(enum.Enum):
    COMMITTED = 0
    ROLLED_BACK = 1
    IN_DOUBT = 2


@dataclasses.dataclass(frozen=True)
class Message:
    """One that was taken from a queue, or seen there."""

    id: str
    priority: int
    headers: Mapping[str, str]
    body: Body


_waiting_hooks: dict[int, Callable[[Decision], object]] = {}
_hook_numbers = itertools.count(1)


@_abi.Decided  # type: ignore[misc]
@guarded
def _decided(number: int, decision: int) -> None:
    _waiting_hooks.pop(number)(Decision(decision))


class Run:
    """All that it changes is staged, and takes effect only if the run commits."""

    # To assign to any other name is a mistake, and must not pass for a change of the run.
    __slots__ = ("_host", "_loan", "_api", "_body", "_passes_input_on")

    def __init__(self, host: Host, loan: Loan) -> None:
        self._host = host
        self._loan = loan
        self._api = loan.api
        self._body: Body | None = None
        self._passes_input_on = False

    # What passes between steps.

    @property
    def headers(self) -> Headers:
        return Headers(self._loan)

    @property
    def body(self) -> Body:
        if self._body is None:
            self._body = Body(self._loan, self._api.body(self._loan.handle))
        return self._body

    @body.setter
    def body(self, content: Body) -> None:
        self.body.assign(content)

    def new_body(self) -> Body:
        return Body(self._loan)

    @property
    def kind(self) -> Kind:
        return Kind(self._api.kind(self._loan.handle))

    @kind.setter
    def kind(self, kind: Kind) -> None:
        self._api.set_kind(self._loan.handle, kind)

    def read_input(self) -> None:
        """Makes the input that the trigger refers to the body, as the step Read does."""
        call(self._api.read_input, self._loan.handle)

    # Where it is.

    def _fact(self, which: int) -> str:
        return _abi.text_of(self._api.fact(self._loan.handle, which))

    @property
    def topic(self) -> str:
        return self._fact(TOPIC)

    @property
    def flow(self) -> str:
        return self._fact(FLOW)

    @property
    def step(self) -> str:
        return self._fact(STEP)

    @property
    def source(self) -> str:
        """The name of the adapter that has raised the trigger."""
        return self._fact(SOURCE)

    @property
    def item(self) -> str:
        """Such as "3" for the third item of a ForEach. Empty outside one."""
        return self._fact(ITEM)

    @property
    def location_id(self) -> str:
        return self._host.site(LOCATION_ID)

    # What it stages.

    @property
    def state(self) -> State:
        return State(self._loan, self._host.plugin)

    def _as_body(self, content: Content) -> Body:
        if isinstance(content, Body):
            return content
        body = self.new_body()
        body.append(content)
        return body

    def put(self, queue: str, content: Content, headers: Mapping[str, HeaderValue] | None = None, *, id: str = "",
            priority: int = 4) -> None:
        """Unavailable while the queue is full. One called "$PLUGIN/..." is the plugin's own."""
        body = self._as_body(content)
        message = _abi.sized(_abi.Message, priority=priority, id=to_str(id), headers=to_header_list(headers),
                             body=body._handle)
        call(self._api.put, self._loan.handle, to_str(queue), message)
        self._passes_input_on = True

    def _messages(self, function: Any, queue: str, limit: int) -> list[Message]:
        if limit < 0:
            raise ValueError(f"{limit} is no number of messages")
        found: list[Message] = []

        def keep(_: None, shown: Any) -> None:
            message, body = shown.contents, self.new_body()
            body.append(Body(self._loan, message.body))
            found.append(Message(_abi.text_of(message.id), message.priority, MessageHeaders(message.headers), body))

        call(function, self._loan.handle, to_str(queue), limit, _abi.Visitor(None, _abi.Visit(guarded(keep))))
        return found

    def take(self, queue: str, limit: int = 1) -> list[Message]:
        """Stages the removal of up to that many messages, and gives them."""
        return self._messages(self._api.take, queue, limit)

    def browse(self, queue: str, limit: int = 1) -> list[Message]:
        return self._messages(self._api.browse, queue, limit)

    def post(self, topic: str, properties: Mapping[str, HeaderValue] | None = None) -> None:
        """Stages an event."""
        call(self._api.post, self._loan.handle, to_str(topic), to_header_list(properties))
        self._passes_input_on = True

    def write_file(self, path: str | os.PathLike[str], content: Content,
                   mode: Literal["overwrite", "append", "create"] = "overwrite") -> None:
        """Stages a local file, which appears whole once the run has committed. A relative path begins in the home."""
        body, lease = self._as_body(content), _abi.Lease()
        whole = str(Path(self._host.site(HOME), path))
        call(self._host.api.acquire, self._host.handle, to_str("sluice.local-files/1"), lease)
        try:
            files = _abi.LocalFiles.from_address(lease.service)
            call(files.write, files.self, self._loan.handle, to_str(whole), body._handle, CREATION_MODES[mode])
        finally:
            self._host.api.release(self._host.handle, lease)
        self._passes_input_on = True

    # For operators, and for long steps.

    def trace(self, text: str) -> None:
        """Adds a few words to the run's entry in the history."""
        self._api.trace(self._loan.handle, to_str(text))

    def finish_flow(self) -> None:
        """Skips the remaining steps of this flow. The run still commits."""
        self._api.finish_flow(self._loan.handle)

    def progress(self, done: int, total: int = 0) -> None:
        """Call it now and then in a long step. It raises if the step should give up."""
        call(self._api.progress, self._loan.handle, done, total)

    @property
    def time_left(self) -> timedelta | None:
        """Until the step's Timeout, if it has one."""
        left = self._host.extension("sluice.deadlines/1", _abi.DeadlinesApi).time_left(self._loan.handle)
        return timedelta(milliseconds=left) if left < 2**63 - 1 else None

    def need_endpoint(self, name: str) -> None:
        """Names a server before it is contacted. If that is then unavailable, only the input for it waits."""
        call(self._host.extension("sluice.endpoints/1", _abi.EndpointsApi).need, self._loan.handle, to_str(name))

    # For an adapter's `next`.

    def claim(self, key: str) -> bool:
        """Reserves the input of this name for the run. False while another run has it."""
        granted = ctypes.c_bool()
        call(self._api.claim, self._loan.handle, to_str(f"{self._host.plugin}/{key}"), granted)
        return granted.value

    def take_input(self, queue: str) -> bool:
        """Claims the next message of a queue as the input, with its headers. False if there is none."""
        found = ctypes.c_bool()
        call(self._api.take_input, self._loan.handle, to_str(queue), found)
        return found.value

    def identify(self, name: str, version: str = "") -> None:
        """`name` is what a person would search the history for. Attempts count for one version of the input."""
        self._api.identify(self._loan.handle, to_str(name), to_str(version))

    def trigger(self, topic: str = "") -> None:
        """Raises the trigger, on the adapter's configured topic unless another is given."""
        call(getattr(self._api, "raise"), self._loan.handle, to_str(topic))
        self._passes_input_on = True

    def after_decision(self, hook: Callable[[Decision], object]) -> None:
        """Has the hook called when the batch has ended. Acknowledge the input there, if it is COMMITTED."""
        number = next(_hook_numbers)
        batches = self._host.extension("sluice.batches/1", _abi.BatchesApi)
        call(batches.after_decision, self._loan.handle, _abi.DecisionHook(number, _decided))
        _waiting_hooks[number] = hook
