"""Processes, patience and outside programs."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).resolve().parents[3]
WORKERS = Path(__file__).parent / "workers"
PATIENCE = 90
# The variable, one word a line, stands in for the launcher.
FENCELOG = os.environ.get("FENCELOG_TEST_COMMAND", str(ROOT / "fencelog")).splitlines()


def require(present: object, missing: str) -> None:
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{missing}, and with CI=true no test may be skipped")
    pytest.skip(missing)


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def addresses(server: subprocess.Popen) -> dict[str, str]:
    """Waits until `fencelog dev` or `serve` is ready, and returns the addresses that it prints."""
    ready = next((line for line in server.stdout if "ready" in line), None)
    assert ready, "the server ended before it was ready"
    return dict(re.findall(r"(\w+)=(\S+)", ready))


@contextmanager
def frozen(process: subprocess.Popen) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Script(subprocess.Popen):
    """A Python program that is talked to in lines."""

    def __init__(self, path: Path, *arguments: object):
        command = [sys.executable, "-u", str(path), *map(str, arguments)]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def line(self) -> str:
        return self.stdout.readline().strip()

    def proceed(self) -> None:
        self.stdin.write("\n")
        self.stdin.flush()

    def finish(self) -> list[str]:
        self.stdin.close()
        lines = self.stdout.read().splitlines()
        assert self.wait(PATIENCE) == 0, lines
        return lines

    def __exit__(self, *exception: object) -> None:
        self.kill()
        super().__exit__(*exception)


def is_postgres(database: str) -> bool:
    return database.startswith("postgresql://")


def connect(database: str):
    """With the drivers' default transaction handling, as most users have it."""
    if is_postgres(database):
        return psycopg.connect(database)
    return sqlite3.connect(database, timeout=PATIENCE)


def query(database: str, statement: str) -> list[tuple]:
    with closing(connect(database)) as db:
        cursor = db.execute(statement)
        rows = cursor.fetchall() if cursor.description else []
        db.commit()
        return rows
