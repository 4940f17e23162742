"""Adds one to the counter, waits for its input to end, and then tries to spoil the counter."""

import sqlite3
import sys

from fencelog import Fencelog, LeaseLostError
from fencelog.sql import claim
from unaware import without_notices

without_notices().start()
database, resource = sys.argv[1:]
try:
    # No notice comes and no renewal falls due, so only the database can refuse this holder.
    with Fencelog() as fencelog, fencelog.lease(resource, ttl=3600) as lease:
        fence = claim(sqlite3.connect(database), lease)
        with fence.transaction() as db:
            db.execute("UPDATE counter SET n = n + 1")
        print("pausing")
        sys.stdin.read()
        with fence.transaction() as db:
            db.execute("UPDATE counter SET n = -1")
except LeaseLostError as loss:
    print(loss)
