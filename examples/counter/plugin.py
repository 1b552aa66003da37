"""Counts up to a number, each exactly once whatever crashes: an adapter and an activity in Python."""
import dataclasses

import sluice

plugin = sluice.Plugin("counter", "1.0.0")


@plugin.adapter
@dataclasses.dataclass
class Numbers:
    """Raises a trigger with the header Number for each number from 1.

    Args:
        last: The last number. Raise it for more.
    """

    last: int

    def poll(self, due: bool) -> None:
        self.offered = 0

    def next(self, run: sluice.Run) -> bool:
        # Its place is state, so it moves on only when the run commits.
        number = int(run.state.get(run.source, "0")) + 1
        # A pass offers each input once. One that must wait is offered again by a later pass.
        if number > self.last or number == self.offered or not run.claim(f"{run.source}/{number}"):
            return False
        self.offered = number
        run.identify(f"number {number}")
        run.headers["Number"] = number
        run.trigger()
        return True

    def settle(self, run: sluice.Run, set_aside: bool) -> None:
        run.state[run.source] = str(self.offered)


@plugin.activity(gives=sluice.Kind.FILE)
def add_up(run: sluice.Run) -> None:
    """Makes a line with the header Number, and the sum of all numbers so far."""
    total = int(run.state.get("sum/total", "0")) + int(run.headers["Number"])
    run.state["sum/total"] = str(total)
    run.body.assign(f"{run.headers['Number']};{total}\n")
