"""The manual's examples, other than those that .ci/check.d/packages runs."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from textwrap import indent

import httpx
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from starlette.applications import Starlette
from starlette.routing import Route

from fencelog import AsyncFencelog, Fencelog, LeaseLostError, TaskCounts
from graphs import async_fenced_saver, fenced_saver
from support import ROOT, connect, eventually, query


def example(page, having):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    [block] = [block for block in blocks if having in block]
    return block


def run_example(page, having, **given):
    exec(example(f"docs/{page}.md", having), given)
    return given


def test_a_lease_is_acquired_and_released(fencelog):
    """These two examples are in one test because they lease the same name."""
    exec(example("clients/python/README.md", "Fencelog()"), {})
    assert fencelog.read("config/board", "layout").text == "two columns"

    lease = run_example("leases", "config/board", fencelog=fencelog)["lease"]
    assert fencelog.read("config/board", "layout").token == lease.token
    assert fencelog.inspect("config/board").state == "FREE"


def test_connecting_to_kafka(server, resource):
    code = example("docs/python-client.md", "Kafka(")
    code = code.replace("localhost:9092", server.kafka.brokers)
    made = {}
    exec(code.replace("http://127.0.0.1:7411", server.url), made)
    with made["fencelog"] as client, client.lease(resource) as lease:
        assert lease.write("k", "v") == 1


def test_a_queue_is_worked_inspected_and_purged(server, capsys):
    def answer(question, notes):
        if "bids" in question:
            raise ValueError("no bids")
        return question.upper()

    with Fencelog(server.url) as client, ThreadPoolExecutor() as pool:
        queue = client.queue("research")
        queue.submit({"18": "Compare the two bids"}, max_attempts=1)
        ended = TaskCounts(ready=0, delayed=0, running=0, finished=1, failed=1)
        done = pool.submit(eventually, lambda: queue.counts() == ended)
        done.add_done_callback(lambda _: client.close())
        run_example("queues", "tasks.work(", fencelog=client, answer=answer)

    with Fencelog(server.url) as client:
        run_example("leases", "purge_prefix(", fencelog=client)
        assert (
            capsys.readouterr().out == "research/17 SUMMARISE THE REPORT\n18 ValueError: no bids\n"
        )
        assert list(client.queue("research").tasks()) == []


def test_a_commit_publishes_and_asks_for_a_review(fencelog):
    run_example("leases", "lease.commit(", fencelog=fencelog)
    assert fencelog.read("reports/daily", "status").text == "done"
    assert [task.id for task in fencelog.queue("review").tasks()] == ["daily"]


def test_a_directory_is_written_and_then_read(fencelog, capsys):
    run_example("swarms", "subtree=True, wait", fencelog=fencelog)
    assert capsys.readouterr().out == "refactored\n"


def test_two_holders_refund_once(fencelog, database):
    query(database, "CREATE TABLE orders AS SELECT 7 AS id, 'new' AS state")
    query(database, "CREATE TABLE refunds (id INTEGER)")
    with closing(connect(database)) as connection:
        for _ in range(2):
            run_example("stores", "fencelog.sql", fencelog=fencelog, connection=connection)
    assert query(database, "SELECT state FROM orders") == [("packed",)]
    assert query(database, "SELECT id FROM refunds") == [(7,)]


def test_a_graph_is_run_and_its_thread_deleted(server, postgres_database):
    builder = StateGraph(MessagesState).add_node("answer", lambda state: {"messages": ["Hi"]})
    given = {"builder": builder.add_edge(START, "answer"), "DATABASE_URL": postgres_database}
    threads = "SELECT DISTINCT thread_id FROM checkpoints"
    run = example("docs/langgraph.md", "PostgresSaver")

    exec(run, given)
    assert query(postgres_database, threads) == [("ticket-7",)]

    # The second example needs the first one's saver while that is open.
    exec(run + indent(example("docs/langgraph.md", "delete_thread"), "    "), given)
    assert query(postgres_database, threads) == []


def test_a_swarm_works_off_a_pool_and_moves_money_and_hands_over(fencelog, resource):
    tasks, resumed = [f"{resource}/1", f"{resource}/2"], []
    run_example("swarms", "def work_off")["work_off"](fencelog, tasks, str.upper)
    assert [fencelog.read(task, "result").text for task in tasks] == [t.upper() for t in tasks]

    run_example("swarms", "lease_all_of", fencelog=fencelog, less="90", more="110")
    assert [fencelog.read(f"accounts/{name}", "balance").text for name in "ab"] == ["90", "110"]

    token = fencelog.transfer(resource, "worker-2")
    run_example("swarms", "lease_handed_to", fencelog=fencelog, resume=resumed.append)
    assert [lease.token for lease in resumed] == [token]


def test_a_swarms_leader_is_followed(fencelog):
    def connect_to(address):
        raise ConnectionError(address)

    def follow():
        run_example("swarms", "observe(", fencelog=fencelog, connect_to=connect_to)

    given = {"fencelog": fencelog, "name": "ann", "address": "10.0.0.7:80", "assign_work": follow}
    with pytest.raises(ConnectionError, match=r"10\.0\.0\.7:80"):
        run_example("swarms", ".lead(", **given)


async def test_a_streamed_answer_is_stored_unless_its_lease_is_lost(server, resource):
    async def model(task):
        yield "one "
        if task.endswith("lost"):
            await client.revoke(task)
            await asyncio.Event().wait()
        yield "two"

    async with AsyncFencelog() as client:
        answer = run_example("python-client", "def answer", fencelog=client, model=model)["answer"]
        assert [chunk async for chunk in answer(resource)] == ["one ", "two"]
        assert (await client.read(resource, "result")).text == "one two"
        chunks = [chunk async for chunk in answer(f"{resource}/lost")]
        assert chunks == ["one ", "[another agent has taken over]"]


def test_a_successor_resumes_at_the_step_that_was_interrupted(fencelog):
    ran = []

    def second():
        ran.append(2)
        if ran == [1, 2]:
            fencelog.revoke("tasks/17")

    given = {"fencelog": fencelog, "steps": [lambda: ran.append(1), second]}
    with pytest.raises(LeaseLostError):
        run_example("leases", "max_hold", **given)
    run_example("leases", "max_hold", **given)
    assert ran == [1, 2, 2]


async def test_an_endpoint_streams_a_graph_and_reports_a_busy_or_lost_thread(fencelog, tmp_path):
    async def model(state):
        if state["messages"][-1].content == "lose it":
            fencelog.revoke("langgraph/chat-1")
            await asyncio.Event().wait()
        return {"messages": [AIMessage("Hi")]}

    async with async_fenced_saver(str(tmp_path / "test.db")) as saver:
        builder = StateGraph(MessagesState).add_node(model).add_edge(START, "model")
        graph = builder.compile(checkpointer=saver)
        chat = run_example("langgraph", "StreamingResponse", saver=saver, graph=graph)["chat"]
        app = httpx.ASGITransport(Starlette(routes=[Route("/{thread}", chat, methods=["POST"])]))
        async with httpx.AsyncClient(transport=app, base_url="http://test") as browser:
            assert (await browser.post("/chat-1", content="Hello")).text == 'data: "Hi"\n\n'
            assert "event: lost" in (await browser.post("/chat-1", content="lose it")).text
            with fencelog.lease("langgraph/chat-2"):
                assert "event: busy" in (await browser.post("/chat-2", content="Hello")).text


def test_an_interrupt_holds_no_lease_and_only_the_first_answer_counts(fencelog, tmp_path):
    def ask_a_person(question):
        assert (question, fencelog.inspect("langgraph/refund-7").state) == ("Sure?", "FREE")
        if answer := next(earlier_answers):
            with saver.thread("refund-7") as config:
                graph.invoke(Command(resume=answer), config)
        return "yes"

    earlier_answers = iter([None, "no"])
    builder = StateGraph(MessagesState).add_node("ask", lambda _: {"messages": interrupt("Sure?")})
    with fenced_saver(str(tmp_path / "test.db"), fencelog) as saver:
        graph = builder.add_edge(START, "ask").compile(checkpointer=saver)
        for counted in ("yes", "no"):
            run_example("langgraph", "resume=", saver=saver, graph=graph, ask_a_person=ask_a_person)
            state = graph.get_state({"configurable": {"thread_id": "refund-7"}})
            assert state.values["messages"][-1].content == counted


def test_a_pools_task_that_was_lost_is_solved_again(fencelog_coordinator):
    attempts = []

    def solve(task):
        attempts.append(task)
        if len(attempts) == 1:
            fencelog_coordinator.expire(task)
        return f"attempt {len(attempts)}"

    with Fencelog() as fencelog:
        run_example("swarms", "def work_off")["work_off"](fencelog, ["tasks/1"], solve)
        assert fencelog.read("tasks/1", "result").text == "attempt 2"


def test_the_langgraph_pages_own_test_passes(fencelog_coordinator):
    made = run_example("langgraph", "fencelog_coordinator")
    [test] = [function for name, function in made.items() if name.startswith("test_")]
    test(fencelog_coordinator)
