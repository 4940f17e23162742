"""Adds one to the counter, waits for its input to end, and then tries to spoil the counter."""

import sqlite3
import sys

from fencelog import Fencelog, LeaseLostError
from fencelog.sql import claim

database, resource = sys.argv[1:]
try:
    # No renewal falls due, so only the database can tell this holder that it was replaced.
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
