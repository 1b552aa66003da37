"""What a plugin provides, and what it needs of the machine."""
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

from ._declaration import Declaration, declare, usual_name
from ._errors import Invalid
from ._run import Kind

Target = TypeVar("Target", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
Place = str | os.PathLike[str]

ANY_PORT = 0
NONE, READ, WRITE, CONNECT, LISTEN, PROGRAMS = range(6)


class Plugin:
    """plugin.py makes exactly one.

    Its process may use the files and folders that its parameters name, and what is asked for here. A relative path
    begins in the home. `posts` are the topics of its events, so that `sluice check` knows them.
    """

    def __init__(self, name: str, version: str, *, reads: Iterable[Place] = (), writes: Iterable[Place] = (),
                 connects: Iterable[int] = (), listens: Iterable[int] = (), starts_programs: bool = False,
                 posts: Iterable[str] = ()) -> None:
        # A text is a list of letters, and "/" among those would be the whole machine.
        if any(isinstance(one, (str, bytes, int, os.PathLike)) for one in (reads, writes, connects, listens, posts)):
            raise Invalid('reads, writes, connects, listens and posts each take a list, as in reads=["/srv/prices"]')
        self.name, self.version = name, version
        self._topics = sorted(posts)
        self._rights = [(NONE, ""), *[(PROGRAMS, "")] * starts_programs]
        for kind, paths in (READ, reads), (WRITE, writes):
            self._rights += sorted((kind, os.fspath(path)) for path in paths)
        for kind, ports in (CONNECT, connects), (LISTEN, listens):
            self._rights += sorted((kind, "" if port == ANY_PORT else str(port)) for port in ports)
        self._activities: list[Declaration] = []
        self._adapters: list[Declaration] = []

    @overload
    def activity(self, target: Target) -> Target:
        ...

    @overload
    def activity(self, *, takes: Kind | None = None, gives: Kind | None = None, name: str = "", short_name: str = "",
                 at_least_once: bool = False) -> Callable[[Target], Target]:
        ...

    def activity(self, target: Callable[..., Any] | None = None, *, takes: Kind | None = None,
                 gives: Kind | None = None, name: str = "", short_name: str = "", at_least_once: bool = False) -> Any:
        """Decorates a function `(run, parameters...)`, or a class with `run(self, run)`.

        By default it takes any kind, and gives what it was given. Say `at_least_once` if it changes anything outside
        the run, since that can repeat after a crash.
        """

        def add(found: Target) -> Target:
            self._activities.append(declare(found, name or usual_name(self.name, found), "run", takes=takes or 0,
                                            gives=gives or 0, short_name=short_name, at_least_once=at_least_once))
            return found

        return add if target is None else add(target)

    @overload
    def adapter(self, target: Class) -> Class:
        ...

    @overload
    def adapter(self, *, gives: Kind = Kind.EVENT, name: str = "", own_topics: bool = False,
                at_least_once: bool = False) -> Callable[[Class], Class]:
        ...

    def adapter(self, target: type | None = None, *, gives: Kind = Kind.EVENT, name: str = "",
                own_topics: bool = False, at_least_once: bool = False) -> Any:
        """Decorates a class with `next(self, run) -> bool`. `gives` is the kind of its input."""

        def add(found: Class) -> Class:
            if not isinstance(found, type):
                raise Invalid("an adapter is a class, with the method next(self, run)")
            self._adapters.append(declare(found, name or usual_name(self.name, found), "next", gives=gives,
                                          own_topics=own_topics, at_least_once=at_least_once))
            return found

        return add if target is None else add(target)
