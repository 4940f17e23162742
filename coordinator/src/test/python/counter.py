"""Counts up in one entry under one lease until a line comes on standard input."""

import select
import sys

from fencelog import Fencelog

url, resource = sys.argv[1:]
count = 0
with Fencelog(url, timeout=120) as fencelog, fencelog.lease(resource, ttl=90) as lease:
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        count += 1
        version = lease.write("n", str(count))
        if version != count:
            sys.exit(f"write {count} got version {version}")
        if count == 1:
            print("counting", flush=True)
print(f"counted to {count}")
