"""Runs or resumes a thread. Worker 1 waits for a line of input in the middle of node b."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))

from fencelog import Fencelog, LeaseLostError
from graphs import fenced_saver, three_nodes
from unaware import without_notices

without_notices().start()
database, thread_id, worker = sys.argv[1:]


def during(node):
    print(node)
    if (worker, node) == ("1", "b"):
        input()


with Fencelog() as fencelog, fenced_saver(database, fencelog) as saver:
    graph = three_nodes(saver, worker, during)
    try:
        with saver.thread(thread_id, ttl=3600, wait=600) as config:
            start = {"done": []} if worker == "1" else None
            print(*graph.invoke(start, config, durability="sync")["done"])
    except LeaseLostError as loss:
        print(loss)
