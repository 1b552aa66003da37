"""The process of a plugin in Python: it unpacks the plugin, imports it, and serves the host."""
import ctypes
import faulthandler
import importlib
import shutil
import site
import sys
import zipfile
from pathlib import Path
from typing import Any

from . import _abi
from ._errors import Invalid, Paths, guarded
from ._plugin import Plugin
from ._tables import Tables

MOST_BYTES = 1 << 30


def unpack(archive: str, code: Path) -> None:
    """Packages with compiled code or data need real files. The plugin's next process finds them there."""
    partial = code.with_name("partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as packed:
            if "plugin.py" not in packed.namelist():
                raise Invalid("it is a ZIP archive, and has no plugin.py; make it with `sluice plugin pack`")
            if sum(member.file_size for member in packed.infolist()) > MOST_BYTES:
                raise Invalid("it holds more than the limit of 1 GiB")
            for member in packed.infolist():
                unpacked = Path(packed.extract(member, partial))
                if member.external_attr >> 16 & 0o100:
                    unpacked.chmod(0o755)
    except zipfile.BadZipFile as damage:
        raise Invalid(f"its archive is damaged or cut short: {damage}") from None
    partial.rename(code)


def import_plugin(code: Path) -> Plugin:
    # Its own packages come before those of the machine.
    sys.path[:0] = [str(code), str(code / "packages")]
    site.addsitedir(str(code / "packages"))
    Paths.code = str(code)
    found = {id(one): one for one in vars(importlib.import_module("plugin")).values() if isinstance(one, Plugin)}
    if len(found) != 1:
        raise Invalid('plugin.py must make exactly one plugin, as in plugin = sluice.Plugin("acme", "1.0")')
    return found.popitem()[1]


def serve(runtime: str, archive: str, scratch: str) -> None:
    """It never returns. `runtime` is sluice-child.so, which calls into Python on a thread for each of the host's."""
    kept: list[Tables] = []

    def load(entry: Any) -> None:
        code = Path(scratch, "code")
        if not code.exists():
            unpack(archive, code)
        kept.append(Tables(import_plugin(code)))
        entry[0] = kept[0].entry

    # After a crash or a hang, the log then has the stack of Python beside that of C.
    faulthandler.enable(all_threads=False)
    ctypes.CDLL(runtime).sluice_child_serve(_abi.Load(guarded(load)))
