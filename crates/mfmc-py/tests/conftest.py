import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

Start = Callable[..., subprocess.Popen[str]]

# A shell's background job ignores Ctrl-C, and its scripts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Each test works in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def start() -> Iterator[Start]:
    """Starts a script as a user would. It is killed if it outlives the test."""
    started = []

    def start(source: str, *arguments: str) -> subprocess.Popen[str]:
        Path("script.py").write_text(textwrap.dedent(source))
        command, pipe = [sys.executable, "-B", "script.py", *arguments], subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate(timeout=60)


@pytest.fixture
def script(start: Start) -> Callable[..., str]:
    """Runs a script to its end, and returns what it printed."""

    def script(source: str, *arguments: str) -> str:
        process = start(source, *arguments)
        printed, errors = process.communicate(timeout=600)
        assert process.returncode == 0, errors
        return printed

    return script
