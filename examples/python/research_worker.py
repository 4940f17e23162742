"""Works the queue that research.py fills, until it is told to stop.

Start as many as you like, and kill or freeze them: others take their tasks over, and each task
gets one result.
"""

import time

from fencelog import Fencelog, Task


def research(task: Task) -> None:
    time.sleep(0.05)  # Stands for a call to a model.
    if task.text.startswith("Guess"):
        raise LookupError("no source answers this")
    # The follow-up task is added only if the result is stored, and the other way round.
    check = ("research", {f"{task.id}-check": "Check the comparison"})
    task.finish(
        {"result": f"Notes on: {task.text}"},
        submit=check if task.text.startswith("Compare") else None,
    )


with Fencelog() as fencelog:
    tasks = fencelog.queue("research")
    tasks.work(research, parallel=16, ttl=3, cool_down=0.1, longest_cool_down=60)
