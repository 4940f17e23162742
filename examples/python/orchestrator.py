"""An orchestrator that takes a task from a stuck agent and gives it to another.

The stuck agent's lease is still being renewed, so no TTL would ever free the task.

    python orchestrator.py
"""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from fencelog import Fencelog, LeaseLostError

TASK = "tasks/summarise-report"
PATIENCE = 1.0


def agent(fencelog: Fencelog, name: str, started: Event, model_answers: Event) -> None:
    try:
        with fencelog.lease_handed_to(name, wait=60) as lease:
            started.set()
            model_answers.wait()
            lease.write("result", f"summary by {name}")
    except LeaseLostError as loss:
        print(f"{name} stored nothing: {loss}")


def main() -> None:
    started, slow_model, quick_model = Event(), Event(), Event()
    quick_model.set()
    with Fencelog() as fencelog, ThreadPoolExecutor() as agents:
        stuck = agents.submit(agent, fencelog, "agent-1", started, slow_model)
        spare = agents.submit(agent, fencelog, "agent-2", Event(), quick_model)
        try:
            token = fencelog.transfer(TASK, "agent-1")
            started.wait(60)
            time.sleep(PATIENCE)
            # With if_token, this fails rather than take the task from anyone but agent-1.
            fencelog.transfer(TASK, "agent-2", if_token=token, reason="no result in time")
            print("reassigned the task to agent-2")
            spare.result()
        finally:
            slow_model.set()
        stuck.result()
        result = fencelog.read(TASK, "result")
        print(f"result: {result.text if result else None}")


if __name__ == "__main__":
    main()
