"""The examples run as they are shipped."""

import json

from support import ROOT, Script, eventually

EXAMPLES = ROOT / "examples" / "python"


def test_a_standby_goes_on_where_the_leader_was_deposed(fencelog):
    resource = "config/router"
    with Script(EXAMPLES / "leader.py", "ann") as leader:
        assert leader.line() == "ann published generation 1"
        with Script(EXAMPLES / "leader.py", "bob") as standby:
            eventually(lambda: fencelog.inspect(resource).waiters == 1)
            token = fencelog.transfer(resource, "test")
            last = json.loads(fencelog.read(resource, "routing").value)["generation"]
            fencelog.revoke(resource, if_token=token)
            assert standby.line() == f"bob published generation {last + 1}"
            eventually(lambda: leader.line().startswith("ann stands by again"))


def test_a_swarm_finishes_each_task_once(fencelog):
    with Script(EXAMPLES / "swarm.py") as swarm:
        lines = swarm.finish()
    tasks = [f"chapters/{number}" for number in range(1, 13)]
    assert sorted(line.split()[-1] for line in lines if " wrote " in line) == sorted(tasks)
    assert [fencelog.read(task, "result").version for task in tasks] == [1] * 12


def test_the_orchestrator_reassigns_a_stuck_task(server):
    with Script(EXAMPLES / "orchestrator.py") as orchestrator:
        lines = orchestrator.finish()
    assert any(line.startswith("agent-1 stored nothing") for line in lines)
    assert lines[-1] == "result: summary by agent-2"


def test_the_langgraph_worker_resumes_a_killed_one(fencelog, tmp_path):
    arguments = EXAMPLES / "langgraph_worker.py", tmp_path / "checkpoints.db", "example"
    with Script(*arguments) as first:
        assert [first.line(), first.line()] == ["working on research", "working on draft"]
    fencelog.transfer("langgraph/example", "nobody", ttl=0.1, grace=0)
    with Script(*arguments) as second:
        lines = second.finish()
    assert "working on research" not in lines
    assert lines[-1] == "finished: research, draft, review"
