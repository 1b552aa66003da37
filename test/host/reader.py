"""The two ends of a relay that is crashed on purpose."""
import collections
import random

FILES = {"empty": b"", "small": b"small", "large": random.Random(1).randbytes(200_000)}


class Reader:
    """Takes delivered files away, as a till would, so that one that comes twice is seen twice."""

    def __init__(self, home):
        self.home, self.got = home, collections.Counter()
        for name, content in FILES.items():
            home.drop(name, content)

    def collect(self):
        for name, content in self.home.delivered().items():
            assert content == FILES[name], f"{name} is torn"
            self.got[name] += 1
            (self.home.outbox / name).unlink()

    def attempt(self, env):
        done = self.home.attempt("run", "--until-idle", env=env)
        self.collect()
        return done

    def finish(self):
        # A fault that is not the disk's being full can use up an input's attempts.
        self.home.attempt("run", "--until-idle")
        self.collect()
        self.home.do("errors", "retry", "--all")
        self.home.run()
        self.collect()
        assert self.got == dict.fromkeys(FILES, 1)
        left = [*self.home.inbox.iterdir(), *self.home.outbox.iterdir(), *(self.home.path / "var/bodies").iterdir()]
        assert left == []
