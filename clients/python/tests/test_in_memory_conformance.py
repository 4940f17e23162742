"""The clients' own tests, which their modules run on a real server, again on the in-memory one."""

import inspect

import pytest

import test_async_client
import test_client
import test_commits
import test_langgraph
import test_queues
import test_sharing
import test_swarm
import test_work
from fencelog import Fencelog
from test_langgraph import saver, thread  # noqa: F401
from test_swarm import names  # noqa: F401

MODULES = (
    *(test_async_client, test_client, test_commits, test_langgraph),
    *(test_queues, test_sharing, test_swarm, test_work),
)
# A test that takes one of these fixtures is left out.
REAL_SERVERS = {"server", "relayed", "postgres_database"}
# These start other processes.
NEED_A_SERVER = {
    "test_a_paused_process_is_replaced_and_stores_nothing_more",
    "test_a_signal_lets_the_running_task_end",
}
# These wait for seconds, to show how the client keeps time.
SLOW = {
    "test_a_waiter_whose_turn_comes_late_gets_a_whole_ttl",
    "test_an_older_reader_is_renewed_beside_a_newer_one",
    "test_renews_and_reports_round_trips_while_the_event_loop_is_blocked",
}


@pytest.fixture
def server():
    pytest.fail("a test of the in-memory coordinator has asked for the real one")


@pytest.fixture
def target(fencelog_coordinator):
    return fencelog_coordinator.url


@pytest.fixture
def client(target):
    with Fencelog(target) as client:
        yield client


@pytest.fixture
def fencelog(target):
    with Fencelog(target) as fencelog:
        yield fencelog


@pytest.fixture
def database(tmp_path):
    return str(tmp_path / "test.db")


def class_for(module):
    """A class that has the module's tests and marks."""
    tests = {
        name: staticmethod(test)
        for name, test in vars(module).items()
        if name.startswith("test_")
        and name not in NEED_A_SERVER | SLOW
        and not inspect.signature(test).parameters.keys() & REAL_SERVERS
    }
    return type("Tests", (), tests | {"pytestmark": getattr(module, "pytestmark", [])})


globals().update({f"Test_{module.__name__[5:]}": class_for(module) for module in MODULES})
