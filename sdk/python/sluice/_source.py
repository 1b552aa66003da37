"""An adapter's line to the host."""
import threading
from datetime import timedelta

from . import _abi


class Source:
    """Any thread may use it. Once the adapter is closed, it does nothing, and is `stopping`."""

    def __init__(self, handle: int) -> None:
        self._api = _abi.table_of(handle, _abi.SourceApi)
        self._lock = threading.Lock()  # Guards _handle.
        self._handle: int | None = handle
        self.name: str = _abi.text_of(self._api.name(handle))
        """The adapter's name in the configuration."""

    def wake(self, delay: timedelta = timedelta(), *, input_waits: bool = False) -> None:
        """Asks for a pass, now or within the delay. With `input_waits`, `sluice run --until-idle` stays for it."""
        with self._lock:
            if self._handle is not None:
                self._api.wake(self._handle, delay // timedelta(milliseconds=1), input_waits)

    @property
    def stopping(self) -> bool:
        """True once a long call should give up."""
        with self._lock:
            return self._handle is None or bool(self._api.stopping(self._handle))

    def report(self, state: str, problem: str = "") -> None:
        """What `sluice status` shows until the next report. A problem makes the host unhealthy."""
        with self._lock:
            if self._handle is not None:
                self._api.report(self._handle, _abi.to_str(state), _abi.to_str(problem))

    def _end(self) -> None:
        with self._lock:
            self._handle = None
