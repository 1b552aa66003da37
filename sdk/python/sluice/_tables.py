"""Gives a Plugin the form that any plugin has for the host: tables of C functions."""
import ctypes
import dataclasses
import functools
import itertools
import logging
from collections.abc import Callable
from typing import Any

from . import _abi
from ._abi import sized, to_str
from ._declaration import Declaration
from ._errors import Failed, call, guarded
from ._host import Host, Loan, LogHandler
from ._parameters import Parameter, arguments_from
from ._plugin import Plugin
from ._run import Run
from ._source import Source


@dataclasses.dataclass
class Instance:
    object: Any
    source: Source | None = None


def to_param(parameter: Parameter) -> Any:
    return sized(_abi.Param, type=parameter.type, flags=parameter.flags, name=to_str(parameter.name),
                 help=to_str(parameter.help), fallback=to_str(parameter.fallback),
                 choices=to_str("|".join(parameter.choices)), minimum=parameter.range.least,
                 maximum=parameter.range.greatest, meanings=parameter.meanings)


class Tables:
    """The host holds pointers into it, so it must last as long as the process."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._kept: list[object] = []
        self._instances: dict[int, Instance] = {}
        self._numbers = itertools.count(1)
        self._host: Host
        self.entry = sized(_abi.Entry, abi_major=1, name=to_str(plugin.name), version=to_str(plugin.version),
                           declare=_abi.Declare(guarded(self._declare)))

    def _declare(self, host: int, registrar: int, _: int) -> None:
        self._host = Host(self._plugin.name, host)
        logging.getLogger().addHandler(LogHandler(self._host))
        logging.getLogger().setLevel(min(logging.getLogger().level, logging.INFO))
        # With this, headers set only the parameters that are OPEN.
        settings = self._host.extension("sluice.settings/1", _abi.SettingsApi)
        call(settings.declare, host, None)
        for topic in self._plugin._topics:
            call(settings.posts, host, to_str(topic))
        for right, what in self._plugin._rights:
            call(self._host.extension("sluice.isolation/1", _abi.IsolationApi).need, host, right, to_str(what))
        api = _abi.table_of(registrar, _abi.RegistrarApi)
        for activity in self._plugin._activities:
            self._kept.append(self._activity(activity))
            call(api.add_activity, registrar, self._kept[-1])
        for adapter in self._plugin._adapters:
            self._kept.append(self._adapter(adapter))
            call(api.add_adapter, registrar, self._kept[-1])

    def _declaration(self, declared: Declaration) -> Any:
        params = [ctypes.pointer(to_param(parameter)) for parameter in declared.parameters]
        return ctypes.pointer(sized(
            _abi.Declaration, name=to_str(declared.name), summary=to_str(declared.docstring.summary),
            details=to_str(declared.docstring.details), takes=declared.takes, gives=declared.gives,
            guarantee=declared.at_least_once, params=(ctypes.POINTER(_abi.Param) * len(params))(*params),
            param_count=len(params), create=_abi.Create(guarded(functools.partial(self._create, declared))),
            destroy=_abi.Destroy(self._destroy), headers=to_str("*"), short_name=to_str(declared.short_name)))

    def _create(self, declared: Declaration, _: None, values: Any, made: Any) -> None:
        given = [pointer.contents for pointer in values.items[:values.count]]
        arguments = arguments_from(declared.parameters, [
            (value.param, _abi.text_of(value.suffix), _abi.text_of(value.text), value.number) for value in given])
        target = declared.target
        instance = Instance(target(**arguments) if isinstance(target, type) else functools.partial(target, **arguments))
        made[0] = number = next(self._numbers)
        self._instances[number] = instance

    def _destroy(self, number: int) -> None:
        instance = self._instances.pop(number)
        if instance.source is not None:
            instance.source._end()
        try:
            if hasattr(instance.object, "close"):
                instance.object.close()
        except Exception:
            logging.exception("%s could not be closed", type(instance.object).__name__)

    def _with_run(self, function: Callable[..., Any], handle: int, *arguments: object) -> Any:
        loan = Loan(handle)
        try:
            return function(Run(self._host, loan), *arguments)
        finally:
            loan.end()

    def _activity(self, declared: Declaration) -> Any:
        def run(number: int, handle: int) -> None:
            activity = self._instances[number].object
            result = self._with_run(activity.run if isinstance(declared.target, type) else activity, handle)
            # Whoever returns the new body would otherwise see the old one delivered.
            if result is not None:
                raise Failed(f"{declared.target.__name__} has returned {type(result).__name__}; an activity changes "
                             "the run, as with run.body.assign(...), and returns nothing")

        return sized(_abi.Activity, declaration=self._declaration(declared), run=_abi.OnHandle(guarded(run)))

    def _adapter(self, declared: Declaration) -> Any:
        def start(number: int, handle: int) -> None:
            instance = self._instances[number]
            instance.source = Source(handle)
            instance.object.start(instance.source)

        def poll(number: int, due: bool) -> None:
            self._instances[number].object.poll(due)

        def offer(run: Run, adapter: Any) -> bool:
            answer = adapter.next(run)
            if not isinstance(answer, bool):
                raise Failed(f"{declared.target.__name__}.next must return True if it has found input, and else False")
            # The input would count as done, although nothing has come of it.
            if answer and not run._passes_input_on:
                raise Failed(f"{declared.target.__name__}.next has returned True without calling run.trigger()")
            return answer

        def next_input(number: int, handle: int, found: Any) -> None:
            found[0] = self._with_run(offer, handle, self._instances[number].object)

        def read(number: int, handle: int) -> None:
            self._with_run(self._instances[number].object.read, handle)

        def settle(number: int, handle: int, set_aside: bool) -> None:
            self._with_run(self._instances[number].object.settle, handle, set_aside)

        functions: dict[str, tuple[Any, Callable[..., None]]] = {
            "start": (_abi.OnHandle, start), "poll": (_abi.Poll, poll), "next": (_abi.Next, next_input),
            "read": (_abi.OnHandle, read), "settle": (_abi.Settle, settle)}
        present = {name: kind(guarded(function)) for name, (kind, function) in functions.items()
                   if hasattr(declared.target, name)}
        return sized(_abi.Adapter, flags=declared.own_topics, declaration=self._declaration(declared), **present)
