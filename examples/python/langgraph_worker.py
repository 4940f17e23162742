"""A LangGraph worker. Start several on one thread, and pause or kill the one that is working.

python langgraph_worker.py DATABASE_FILE THREAD
"""

import operator
import sys
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from fencelog import Fencelog, LeaseLostError
from fencelog.langgraph import FencedSaver


class State(TypedDict):
    done: Annotated[list[str], operator.add]


def step(name: str):
    def node(state: State) -> State:
        print(f"working on {name}", flush=True)
        time.sleep(0.5)  # A model call would go here.
        return {"done": [name]}

    return name, node


def main(database: str, thread_id: str) -> None:
    builder = StateGraph(State).add_sequence([step("research"), step("draft"), step("review")])
    builder.add_edge(START, "research")
    with Fencelog() as fencelog, SqliteSaver.from_conn_string(database) as stock:
        saver = FencedSaver(stock, fencelog)
        graph = builder.compile(checkpointer=saver)
        try:
            with saver.thread(thread_id, ttl=10, wait=120) as config:
                begun = graph.get_state(config).created_at is not None
                state = graph.invoke(None if begun else {"done": []}, config, durability="sync")
        except LeaseLostError as loss:
            sys.exit(f"another worker has the thread now: {loss}")
    print("finished:", ", ".join(state["done"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
