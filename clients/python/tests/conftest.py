"""A real `fencelog dev` and a real PostgreSQL, on free loopback ports.

Under pytest-xdist all processes share one `fencelog dev`, so a test must not stop it, or use a
fixed name that another test uses.
"""

import gc
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from fencelog import AsyncFencelog, Fencelog, Kafka
from support import FENCELOG, PATIENCE, addresses, eventually, free_port, require
from unaware import without_notices

for name in ("FENCELOG_URL", "FENCELOG_KEY", "FENCELOG_CA_FILE"):
    os.environ.pop(name, None)
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Starts the long tests first, so that a parallel run does not end with one of them alone."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_collection_finish():
    """Some tests run the collector again and again, which need not visit all that was imported."""
    gc.freeze()


@cache
def start_server(config):
    """Starts `fencelog dev` for the rest of the run, and returns the addresses that it prints."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    data = stack.enter_context(tempfile.TemporaryDirectory(prefix="fencelog-dev"))
    command = [*FENCELOG, "dev", "--data", data, "--port", "0", "--kafka-port", "0"]
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return addresses(process)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["server"] = start_server(node.config)


@dataclass
class Server:
    url: str
    kafka: Kafka


@pytest.fixture(scope="session")
def server(pytestconfig):
    worker = getattr(pytestconfig, "workerinput", None)
    told = worker["server"] if worker else start_server(pytestconfig)
    os.environ["FENCELOG_URL"] = told["url"]
    return Server(told["url"], Kafka(told["kafka"], told["registry"]))


@pytest.fixture(scope="session", params=["http", "kafka"])
def target(request, server):
    return server.url if request.param == "http" else server.kafka


@pytest.fixture(scope="session")
def client(target):
    """A client on each transport."""
    with Fencelog(target) as fencelog:
        yield fencelog


@pytest.fixture
async def async_client(target):
    async with AsyncFencelog(target) as fencelog:
        yield fencelog


@pytest.fixture(scope="session")
def fencelog(server):
    """A client on HTTP."""
    with Fencelog(server.url) as fencelog:
        yield fencelog


@pytest.fixture
def unaware_holders():
    with without_notices():
        yield


@pytest.fixture
def resource():
    return f"test/{uuid4().hex}"


@pytest.fixture(scope="session")
def postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    require(found[-1], "PostgreSQL's initdb is neither in /usr/lib/postgresql nor on the PATH")
    programs = Path(found[-1]).parent
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="fencelog-postgres") as data:
        if user:
            shutil.chown(data, user)
        launch = {"user": user, "cwd": data, "stdout": subprocess.DEVNULL}
        initdb = [programs / "initdb", "-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run([*initdb, "--locale=C"], check=True, **launch)
        serve = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen([*serve, "-F"], stderr=subprocess.DEVNULL, **launch) as process:
            try:
                ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
                eventually(lambda: subprocess.run(ready).returncode == 0)
                yield f"postgresql://test@127.0.0.1:{port}/postgres"
            finally:
                process.send_signal(signal.SIGQUIT)
                process.wait(PATIENCE)


@pytest.fixture
def postgres_database(postgres):
    schema = f"test_{uuid4().hex}"
    with psycopg.connect(postgres) as db:
        db.execute(f"CREATE SCHEMA {schema}")
    return f"{postgres}?options=-csearch_path%3D{schema}"


@pytest.fixture(params=["postgres", "sqlite"])
def database(request, tmp_path):
    """The address of an empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_database")
    return str(tmp_path / "test.db")
