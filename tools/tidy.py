"""Runs clang-tidy on what a build folder compiles: tidy.py BUILD [PATH...].

A file that passed is skipped until its object file or the settings change.
"""
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def passes(build: Path, entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    compiled = Path(entry["directory"], words[words.index("-o") + 1])
    stamp = compiled.with_suffix(".tidy")
    state = f"{compiled.stat().st_mtime_ns} {hashlib.sha256(Path('.clang-tidy').read_bytes()).hexdigest()}"
    if stamp.exists() and stamp.read_text() == state:
        return True
    # The compiler's own warnings are GCC's business.
    command = ["clang-tidy-16", "--quiet", "--extra-arg=-w", "-p", str(build), entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, flush=True)
        return False
    stamp.write_text(state)
    return True


def main() -> int:
    build = Path(sys.argv[1])
    wanted = [Path(path).resolve() for path in sys.argv[2:] or ["."]]
    entries = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    chosen = [entry for file, entry in entries.items() if any(Path(file).is_relative_to(path) for path in wanted)]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        results = list(pool.map(lambda entry: passes(build, entry), chosen))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
