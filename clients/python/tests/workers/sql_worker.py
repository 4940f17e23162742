"""Reads a counter, says so, waits for a line of input, and then writes it back increased."""

import sqlite3
import sys
from contextlib import nullcontext
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

import psycopg

from fencelog import Fencelog, LeaseLostError
from fencelog.sql import claim
from unaware import without_notices

without_notices().start()
database, resource, pause = sys.argv[1:]
db = psycopg.connect(database) if "://" in database else sqlite3.connect(database)


def pause_if(here):
    if pause == here:
        print("pausing")
        input()


try:
    # The TTL outlasts the test, so it is the database that must refuse, not the client's clock.
    with Fencelog() as fencelog, fencelog.lease(resource, ttl=3600) as lease:
        fence = claim(db, lease, stall_timeout=1 if pause == "inside" else 3600)
        with fence.transaction():
            (count,) = db.execute("SELECT n FROM counter").fetchone()
        pause_if("between")
        with fence.transaction(), db.pipeline() if pause == "pipeline" else nullcontext():
            db.execute(f"UPDATE counter SET n = {count + 1}")
            pause_if("inside")
            pause_if("pipeline")
        print("committed")
except LeaseLostError as loss:
    print(loss)
except psycopg.Error:
    print("disconnected")
