"""The SQL fence, on real databases."""

import asyncio
import random
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import aiosqlite
import psycopg
import pytest
from psycopg.errors import SerializationFailure
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from fencelog import AsyncFencelog, Fencelog, FencelogError, LeaseLostError, LeaseState, LossReason
from fencelog.sql import AsyncFence, Fence, _postgres, aclaim, claim
from fencelog.sql._claim import Claim
from support import PATIENCE, WORKERS, Script, connect, eventually, frozen, is_postgres, query

pytestmark = pytest.mark.usefixtures("unaware_holders")

INCREMENT = "UPDATE counter SET n = n + 1"


def make_counter(database):
    query(database, "CREATE TABLE counter AS SELECT 0 AS n")


def count(database):
    return query(database, "SELECT n FROM counter")[0][0]


@pytest.fixture
def db(database):
    make_counter(database)
    with closing(connect(database)) as connection:
        yield connection


def take_over(fencelog, resource):
    return fencelog.lease(resource).adopt(fencelog.transfer(resource, "successor", ttl=300))


def test_commits_many_transactions_and_rolls_back_one_that_fails(fencelog, resource, database, db):
    def fail():
        with fence.transaction():
            db.execute(INCREMENT)
            raise KeyError

    with fencelog.lease(resource) as lease:
        fence = claim(db, lease)
        for _ in range(2):
            with fence.transaction() as connection:
                connection.execute(INCREMENT)
        with pytest.raises(KeyError):
            fail()
    with pytest.raises(LeaseLostError, match="was released"), fence.transaction():
        db.execute(INCREMENT)
    assert count(database) == 2
    assert query(database, "SELECT * FROM fencelog_fences") == [(resource, lease.token)]


def test_an_operation_applies_once_across_holders(fencelog, resource, database, db):
    for first in (True, False):
        with fencelog.lease(resource) as lease:
            fence = claim(db, lease)
            with suppress(ZeroDivisionError):
                fence.once("it's order 7", lambda _: 1 / 0)
            assert fence.once("it's order 7", lambda db: db.execute(INCREMENT)) is first
    assert count(database) == 1


def test_a_late_claim_does_not_lower_the_fence(fencelog, resource, database, db):
    old = fencelog.lease(resource, ttl=3600).acquire()
    with take_over(fencelog, resource) as new:
        fence = claim(db, new)
        with pytest.raises(LeaseLostError, match="the database refused it"):
            claim(db, old)
        assert old.state is LeaseState.LOST
        with fence.transaction():
            db.execute(INCREMENT)
    assert count(database) == 1


def test_refuses_an_open_transaction_and_a_forgotten_claim(fencelog, resource, database, db):
    with fencelog.lease(resource) as lease:
        db.execute(INCREMENT)
        with pytest.raises(FencelogError, match="already in a transaction"):
            claim(db, lease)
        db.commit()
        fence = claim(db, lease)
        query(database, "DELETE FROM fencelog_fences")
        with pytest.raises(FencelogError, match="forgotten the claim"), fence.transaction():
            db.execute(INCREMENT)
    assert count(database) == 1


def test_a_stopped_worker_is_replaced_and_its_write_changes_nothing(
    fencelog, resource, database, db
):
    with Script(WORKERS / "sql_worker.py", database, resource, "between") as worker:
        assert worker.line() == "pausing"
        with frozen(worker), take_over(fencelog, resource) as lease, claim(db, lease).transaction():
            db.execute("UPDATE counter SET n = 100")
        worker.proceed()
        assert "the database refused it" in worker.finish()[0]
    assert count(database) == 100


@pytest.mark.parametrize(("pause", "stall_timeout"), [("inside", 3600), ("pipeline", 0.3)])
def test_on_postgres_a_holder_frozen_in_a_transaction_is_cut_off(
    fencelog, resource, postgres_database, pause, stall_timeout
):
    """Inside: by its own idle timeout. In a pipeline, which that misses: by its successor."""
    make_counter(postgres_database)
    with Script(WORKERS / "sql_worker.py", postgres_database, resource, pause) as worker:
        assert worker.line() == "pausing"
        with (
            frozen(worker),
            take_over(fencelog, resource) as lease,
            connect(postgres_database) as db,
            claim(db, lease, stall_timeout=stall_timeout).transaction(),
        ):
            pass
        worker.proceed()
        assert worker.finish() == ["disconnected"]
    assert count(postgres_database) == 0


@pytest.mark.parametrize("is_lost", [False, True])
async def test_on_postgres_a_claim_waits_behind_a_migration_while_its_lease_is_held(
    fencelog_coordinator, postgres_database, monkeypatch, is_lost
):
    failed_tries, blame_loss = Counter(), Claim.blame_loss

    def count_failure(made, error):
        failed_tries[id(made)] += 1
        blame_loss(made, error)

    monkeypatch.setattr(Claim, "blame_loss", count_failure)
    # Only the lock timeout may be short, since a busy machine can leave a transaction idle.
    idle = "set_config('idle_in_transaction_session_timeout', %(stall)s, true)"
    for name in ("_PREPARE_CLAIM", "_GUARD"):
        monkeypatch.setattr(_postgres, name, getattr(_postgres, name).replace(idle, "NULL"))

    async with connect_async(postgres_database) as async_db:
        with (
            Fencelog() as fencelog,
            connect(postgres_database) as db,
            connect(postgres_database) as migration,
        ):
            lease = fencelog.lease("orders").acquire()
            claim(db, lease)
            migration.execute("LOCK TABLE fencelog_fences")
            claims = asyncio.gather(
                asyncio.to_thread(claim, db, lease, stall_timeout=0.01),
                aclaim(async_db, lease, stall_timeout=0.01),
                return_exceptions=True,
            )
            while not claims.done() and sum(n > 20 for n in failed_tries.values()) < 2:
                await asyncio.sleep(0.01)
            if is_lost:
                fencelog_coordinator.revoke("orders")
                with pytest.raises(LeaseLostError):
                    lease.write("k", "v")  # The holder gets no notice, so this shows it the loss.
            else:
                migration.rollback()
            expected = [LeaseLostError] * 2 if is_lost else [Fence, AsyncFence]
            assert [type(result) for result in await claims] == expected


def test_on_sqlite_a_holder_frozen_in_a_transaction_keeps_the_lock_until_it_goes_on(
    fencelog, resource, tmp_path
):
    database = str(tmp_path / "test.db")
    make_counter(database)
    with (
        Script(WORKERS / "sql_worker.py", database, resource, "inside") as worker,
        closing(sqlite3.connect(database, timeout=0.1)) as db,
    ):
        assert worker.line() == "pausing"
        with take_over(fencelog, resource) as lease:
            with frozen(worker), pytest.raises(sqlite3.OperationalError, match="locked"):
                claim(db, lease)
            worker.proceed()
            assert worker.finish()[0] == "committed"
            with claim(db, lease).transaction():
                assert db.execute("SELECT n FROM counter").fetchone() == (1,)


@pytest.mark.parametrize("fenced", [True, False])
def test_eight_workers_under_random_pauses_lose_updates_only_without_the_fence(
    fencelog, resource, database, fenced
):
    """A pause lasts until the lease has ended and a successor has committed."""
    make_counter(database)
    progress = threading.Condition()
    commits, paused, working = [], set(), set(range(8))

    def pause(worker, lease):
        with progress:
            if working - paused == {worker}:
                return
            paused.add(worker)
            before = len(commits)
            fencelog.revoke(resource, if_token=lease.token)
            assert progress.wait_for(lambda: len(commits) > before or working <= paused, PATIENCE)
            paused.remove(worker)

    def increment(worker, db, pauses):
        with fencelog.lease(resource, ttl=3600, wait=PATIENCE) as lease:
            transaction = claim(db, lease).transaction if fenced else lambda: committing(db)
            with transaction():
                (n,) = db.execute("SELECT n FROM counter").fetchone()
            if pauses:
                pause(worker, lease)
            with transaction():
                db.execute(f"UPDATE counter SET n = {n + 1}")
            with progress:
                commits.append(worker)
                progress.notify_all()

    def work(worker):
        chance = random.Random(worker)
        try:
            with closing(connect(database)) as db:
                for _ in range(5):
                    with suppress(LeaseLostError):
                        increment(worker, db, chance.random() < 0.3)
        finally:
            with progress:
                working.remove(worker)
                progress.notify_all()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    if fenced:
        assert 0 < count(database) == len(commits) < 40
    else:
        assert count(database) < len(commits) == 40


@contextmanager
def committing(db):
    yield
    db.commit()


def test_first_claims_race_to_make_the_tables_through_a_pool(fencelog, resource, postgres_database):
    start = threading.Barrier(4)

    def work(number):
        with fencelog.lease(f"{resource}/{number}") as lease:
            start.wait()
            with claim(pool, lease).transaction() as db:
                return db.execute("SELECT 1 AS one").fetchone()

    with (
        ConnectionPool(postgres_database, kwargs={"row_factory": dict_row}, open=True) as pool,
        ThreadPoolExecutor(4) as threads,
    ):
        assert list(threads.map(work, range(4))) == [{"one": 1}] * 4


@asynccontextmanager
async def connect_async(database):
    if is_postgres(database):
        async with await psycopg.AsyncConnection.connect(database) as db:
            yield db
    else:
        async with aiosqlite.connect(database) as db:
            yield db


async def test_the_async_fence_does_the_same(fencelog, resource, database, db):
    async def fail():
        async with fence.transaction():
            await connection.execute(INCREMENT)
            raise KeyError

    async with AsyncFencelog() as client, connect_async(database) as connection:
        fence = await aclaim(connection, await client.lease(resource, ttl=3600).acquire())
        for first in (True, False):
            assert await fence.once("order", lambda db: db.execute(INCREMENT)) is first
        with pytest.raises(KeyError):
            await fail()
        with take_over(fencelog, resource) as successor:
            claim(db, successor)
        with pytest.raises(LeaseLostError) as loss:
            await fence.once("another", lambda db: db.execute(INCREMENT))
    assert (loss.value.reason, count(database)) == (LossReason.STALE_TOKEN, 1)


def test_a_block_whose_transaction_has_ended_does_not_pass_for_committed(
    fencelog, resource, database, db
):
    query(database, "CREATE TABLE keys (k INT PRIMARY KEY)")
    clash = f"INSERT {'' if is_postgres(database) else 'OR ROLLBACK'} INTO keys VALUES (1), (1)"

    def careless(db):
        db.execute(INCREMENT)
        with suppress(psycopg.IntegrityError, sqlite3.IntegrityError):
            db.execute(clash)

    with fencelog.lease(resource) as lease:
        fence = claim(db, lease)
        with pytest.raises(FencelogError, match="ended inside its block"):
            fence.once("order", careless)
        assert fence.once("order", lambda db: db.execute(INCREMENT))
    assert count(database) == 1


async def test_nor_does_an_async_block(fencelog, resource, database):
    async def careless(db):
        await db.execute("ROLLBACK")

    async with connect_async(database) as connection:
        with fencelog.lease(resource) as lease:
            fence = await aclaim(connection, lease)
            with pytest.raises(FencelogError, match="ended inside its block"):
                await fence.once("order", careless)


def test_a_commit_whose_outcome_is_unknown_is_not_reported_as_a_loss(
    fencelog, resource, postgres_database
):
    def work(db):
        db.execute("SELECT 1")
        query(postgres_database, f"SELECT pg_terminate_backend({db.info.backend_pid}, 60000)")
        lease.release()

    with closing(connect(postgres_database)) as db, fencelog.lease(resource) as lease:
        fence = claim(db, lease)
        with pytest.raises(psycopg.OperationalError):
            fence.once("order", work)


@contextmanager
def a_claim_that_commits_once_it_blocks_somebody(database):
    blocked = "SELECT 1 FROM pg_stat_activity WHERE %d = ANY(pg_blocking_pids(pid))"
    with psycopg.connect(database) as successor, ThreadPoolExecutor() as pool:
        successor.execute("UPDATE fencelog_fences SET token = token + 1")

        def commit():
            eventually(lambda: query(database, blocked % successor.info.backend_pid))
            successor.commit()

        committed = pool.submit(commit)
        yield
        committed.result()


def test_a_claim_after_the_snapshot_is_reported_as_a_loss(fencelog, resource, postgres_database):
    with psycopg.connect(postgres_database) as db:
        fence = claim(db, fencelog.lease(resource).acquire())
        with pytest.raises(SerializationFailure), fence.transaction(repeatable_read=True):
            raise SerializationFailure("the block's own, which is not retried")
        with (
            a_claim_that_commits_once_it_blocks_somebody(postgres_database),
            pytest.raises(LeaseLostError, match="the database refused it"),
            fence.transaction(repeatable_read=True),
        ):
            pytest.fail("the stale holder's block ran")


async def test_with_asyncio_a_claim_after_the_snapshot_is_a_loss_too(
    server, resource, postgres_database
):
    async with (
        AsyncFencelog() as client,
        await psycopg.AsyncConnection.connect(postgres_database) as db,
    ):
        fence = await aclaim(db, await client.lease(resource).acquire())
        with (
            a_claim_that_commits_once_it_blocks_somebody(postgres_database),
            pytest.raises(LeaseLostError, match="the database refused it"),
        ):
            async with fence.transaction(repeatable_read=True):
                pytest.fail("the stale holder's block ran")


def test_once_refuses_a_bad_id_and_work_that_would_not_run(fencelog, resource):
    async def never_awaited(db):
        pass

    with closing(sqlite3.connect(":memory:")) as db, fencelog.lease(resource) as lease:
        fence = claim(db, lease)
        for operation in (None, "", "é" * 257):
            with pytest.raises((TypeError, ValueError), match="operation's id"):
                fence.once(operation, print)
        with pytest.raises(TypeError, match="async function"):
            fence.once("order", never_awaited)
        assert db.execute("SELECT * FROM fencelog_operations").fetchall() == []
