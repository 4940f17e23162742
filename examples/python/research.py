"""Gives a swarm 3,000 questions, and reports on them once all are done.

Run research_worker.py, or examples/java/ResearchWorker.java, beside it. It is safe to start this
again after a crash, since a task that exists is left alone. Clean up with
`fencelog purge --prefix research/`.
"""

import time

from fencelog import Fencelog


def question(number: int) -> str:
    verb = "Guess" if number % 100 == 0 else "Compare" if number % 10 == 0 else "Summarise"
    return f"{verb} topic {number}"


with Fencelog() as fencelog:
    tasks = fencelog.queue("research")
    for first in range(0, 3000, 500):
        tasks.submit({str(number): question(number) for number in range(first, first + 500)})
        while tasks.counts().ready > 250:  # Later questions come while the work goes on.
            time.sleep(0.2)

    while (counts := tasks.counts()).ready + counts.delayed + counts.running > 0:
        time.sleep(0.2)

    for task in tasks.tasks("failed"):
        print(f"{task.id} failed after {task.attempts} attempts: {task.reason or task.cause}")
    results = sum(1 for _ in fencelog.entries("research/", key="result"))
    print(f"{counts.finished} finished, with {results} results; {counts.failed} failed")
