"""What the host has the interpreter run: _start.py RUNTIME ARCHIVE SCRATCH."""
import importlib
import os
import sys

if __name__ == "__main__":
    if sys.hexversion < 0x030B0000:
        sys.exit(f"a plugin needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    importlib.import_module("sluice._process").serve(*sys.argv[1:])
