"""Sets the clock of the host under test."""
import glob
import time
from datetime import datetime

DAY = 86400


class WallClock:
    """The wall clock of the host alone, in Berlin. The monotonic clock runs on undisturbed."""

    def __init__(self, home):
        self.home = home
        self.shift(0)
        self.env = {
            "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
            "FAKETIME_TIMESTAMP_FILE": str(home.path / "clock"),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "TZ": "Europe/Berlin",
        }

    def shift(self, seconds):
        self.home.write("clock", f"{seconds:+.0f}")

    def set(self, moment):
        self.shift(datetime.fromisoformat(moment).timestamp() - time.time())
