"""Measures what the fence adds to a LangGraph checkpoint. It needs a coordinator at FENCELOG_URL.

    python checkpoint_cost.py DATABASE

DATABASE is a scratch SQLite file or postgresql:// URL. The two savers take turns, so that other
load on the machine falls on both alike: trust the ratio more than the times.
"""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from statistics import median
from time import perf_counter
from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from fencelog import Fencelog
from fencelog.langgraph import FencedSaver

STEPS = 10


class State(TypedDict):
    step: int
    payload: bytes


def put(saver, config, size: int) -> float:
    checkpoint = empty_checkpoint()
    versions = {"payload": saver.get_next_version(None, None)}
    checkpoint["channel_values"] = {"payload": os.urandom(size)}
    checkpoint["channel_versions"] = versions
    config["configurable"]["checkpoint_ns"] = ""
    began = perf_counter()
    saver.put(config, checkpoint, {}, versions)
    return perf_counter() - began


def graph_step(saver, config, size: int) -> float:
    builder = StateGraph(State).add_edge(START, "node")
    builder.add_node("node", lambda state: {"step": state["step"] + 1, "payload": os.urandom(size)})
    builder.add_conditional_edges("node", lambda state: "node" if state["step"] < STEPS else END)
    graph = builder.compile(checkpointer=saver)
    began = perf_counter()
    graph.invoke({"step": 0}, config, durability="sync")
    return (perf_counter() - began) / STEPS


def compare(stock, fenced, measure: Callable[..., float], size: int, rounds: int) -> str:
    times = {stock: [], fenced: []}
    for turn in range(rounds):
        for saver in (stock, fenced) if turn % 2 else (fenced, stock):
            thread_id = uuid4().hex
            unleased = nullcontext({"configurable": {"thread_id": thread_id}})
            with fenced.thread(thread_id) if saver is fenced else unleased as config:
                times[saver] += [measure(saver, config, size) for _ in range(5)]
    before, after = median(times[stock]) * 1000, median(times[fenced]) * 1000
    return f"stock {before:.2f} ms, fenced {after:.2f} ms, ratio {after / before:.2f}"


def main(database: str) -> None:
    kind = PostgresSaver if "://" in database else SqliteSaver
    with Fencelog() as fencelog, kind.from_conn_string(database) as stock:
        fenced = FencedSaver(stock, fencelog)
        fenced.setup()
        print("put, 1 KiB:       ", compare(stock, fenced, put, 1024, 100))
        print("put, 1 MiB:       ", compare(stock, fenced, put, 1024 * 1024, 10))
        print("graph step, 1 KiB:", compare(stock, fenced, graph_step, 1024, 10))


if __name__ == "__main__":
    main(*sys.argv[1:])
