"""Agents that share out a list of tasks with no dispatcher. Start it as often as you like.

A task whose agent dies is taken again when its lease runs out. One that has a result never is.

    python swarm.py
"""

import math
from concurrent.futures import ThreadPoolExecutor

from fencelog import Fencelog, FinishedError, LeaseLostError

TASKS = [f"chapters/{number}" for number in range(1, 13)]


def agent(fencelog: Fencelog, name: str) -> None:
    next_task = fencelog.lease_any_of(TASKS, unless_key="result", holder=name, wait=math.inf)
    while True:
        try:
            with next_task as lease:
                lease.sleep(0.1)  # A model call would go here.
                lease.write("result", f"summary by {name}")
                print(f"{name} wrote {lease.resource}\n", end="", flush=True)
        except LeaseLostError as loss:
            print(f"{name} moves on: {loss}\n", end="", flush=True)
        except FinishedError:
            return


def main() -> None:
    with Fencelog() as fencelog, ThreadPoolExecutor() as pool:
        for running in [pool.submit(agent, fencelog, f"agent-{n}") for n in range(1, 5)]:
            running.result()
    print("every task has a result")


if __name__ == "__main__":
    main()
