"""Two processes with a heap of 1 GB each serve five namespaces, while each is written to.

The active roles must spread in two hand-overs, no key may cross, and deleting the first
namespace's log must leave the other four answering. Then one process is killed, and the other
must take back what it handed over. No lease or write may be lost meanwhile.
It uses the jars of `mvn package`.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "coordinator" / "target"
NAMESPACES = ["a", "b", "c", "d", "e"]
PATIENCE_SECONDS = 180
JAVA_OPTIONS = ["-Xmx1g", "-XX:TieredStopAtLevel=1"]
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("FENCELOG_")},
    "FENCELOG_JAVA_OPTS": " ".join(JAVA_OPTIONS),
}
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def command(*arguments: str) -> list[str]:
    return ["/bin/sh", str(TARGET / "bin" / "fencelog"), *arguments]


def run(arguments: list[str]) -> str:
    done = subprocess.run(
        arguments, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 0, done
    return done.stdout.strip()


def until(what: str, condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def call(url: str, key: str = "", body: object = None, once: str = "") -> tuple[int, str]:
    headers = {"Authorization": f"Bearer {key}"} | ({"Idempotency-Key": once} if once else {})
    data = None if body is None else json.dumps(body).encode()
    try:
        with HTTP.open(urllib.request.Request(url, data, headers), timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def decide(url: str, key: str, body: object, once: str) -> Any:
    """Sends a command until it has an outcome, which must be a success."""

    def attempt() -> str | None:
        status, text = call(url, key, body, once)
        assert status in (200, 503), (url, status, text)
        return text if status == 200 else None

    return json.loads(until(url, attempt))


class Server:
    """A process whose output is shown if the run fails."""

    def __init__(self, log: Path, *arguments: str) -> None:
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command(*arguments), env=ENVIRONMENT, stdout=output, stderr=output
            )

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, failure: object, *rest: object) -> None:
        self.process.kill()
        self.process.wait()
        if failure:
            print(f"--- {self.log.name}\n{self.log.read_text()}")

    def await_line(self, pattern: str) -> str:
        def find() -> re.Match[str] | None:
            assert self.process.poll() is None, f"{self.log.name} has ended"
            return re.search(pattern, self.log.read_text())

        return until(pattern, find)[1]

    def await_url(self) -> str:
        (url,) = {self.await_line(rf"ready: url=(\S+)/ns/{name} ") for name in NAMESPACES}
        return url


def having(gauge: str, url: str, key: str) -> set[str]:
    """The namespaces for which a gauge is 1."""
    metrics = call(f"{url}/metrics", key)[1]
    return set(re.findall(rf'^{gauge}{{fencelog_namespace="(\w+)"}} 1', metrics, re.MULTILINE))


def keep_writing(url: str, key: str, stop: threading.Event) -> int:
    """Writes under one lease, and checks that each write is applied exactly once."""
    terms = {"resource": "counter", "ttlMs": 600_000}
    token = decide(f"{url}/v1/acquire", key, terms, "lease")["token"]
    version = 0
    while True:
        last = stop.wait(0.1)
        write = {"resource": "counter", "token": token, "key": "", "value": "x"}
        written = decide(f"{url}/v1/write", key, write, f"write-{version}")["version"]
        version += 1
        assert written == version, (url, written, version)
        if last:
            return version


def check_keys(url: str, keys: dict[str, str]) -> None:
    for owner, key in keys.items():
        for name in NAMESPACES:
            expected = 200 if name == owner else 403
            for path in ["v1/status?resource=counter", "registry/mode", "ui/samples", "metrics"]:
                status, text = call(f"{url}/ns/{name}/{path}", key)
                assert status == expected, (owner, name, path, text)
            if name != owner:
                assert call(f"{url}/ns/{name}/v1/acquire", key, {"resource": "x"})[0] == 403
                assert call(f"{url}/ns/{name}/v1/events", key)[0] == 403
        seen = re.findall(r'fencelog_namespace="(\w+)"', call(f"{url}/metrics", key)[1])
        assert set(seen) == {owner}, (owner, set(seen))


def check_spread(servers: list[Server], urls: list[str], key: str) -> None:
    def spread() -> bool:
        actives = [having("fencelog_active", url, key) for url in urls]
        standbys = [having("fencelog_standby", url, key) for url in urls]
        return sorted(map(len, actives)) == [2, 3] and actives == standbys[::-1]

    until("the active roles to spread", spread)
    logs = "".join(server.log.read_text() for server in servers)
    # On a busy machine, a failover may have moved a role too.
    if "has fallen silent" not in logs:
        assert logs.count("to spread the namespaces") == 2


def check_loss_of_first(kafka: str, urls: list[str], key: str) -> None:
    java = shutil.which("java", path=f"{os.environ.get('JAVA_HOME')}/bin") or "java"
    delete = [java, *JAVA_OPTIONS, "-cp", f"{TARGET}/lib/*", f"{ROOT}/faults/DeleteTopics.java"]
    run([*delete, kafka, "a.commands"])
    for url in urls:
        until("a to fail", lambda url=url: having("fencelog_namespace_failed", url, key) == {"a"})
        for prefix in ["", "/ns/a"]:
            status, text = call(f"{url}{prefix}/v1/acquire", key, {"resource": "x"})
            assert status == 503, text
            assert "a.commands" in text, text
        assert call(f"{url}/healthz")[0] == 200
        for path in ["/readyz", *(f"/ns/{name}/readyz" for name in NAMESPACES[1:])]:
            until(path, lambda target=url + path: call(target)[0] == 200)


def main(folder: Path, stack: ExitStack) -> None:
    def start(name: str, *arguments: str) -> Server:
        return stack.enter_context(Server(folder / name, *arguments, "--port=0"))

    key_file = f"--keys={folder}/keys.json"
    every = "--namespace=" + ",".join(NAMESPACES)
    broker = start("broker", "dev", f"--data={folder}/dev", "--kafka-port=0")
    keys = {
        "a": run(command("key", "create", "app", key_file)),
        "c": run(command("key", "create", "app", key_file, "--namespace=c")),
    }
    key = run(command("key", "create", "ops", key_file, every))
    kafka = broker.await_line(r"ready: .* kafka=(\S+) ")
    cluster = [f"--bootstrap-server={kafka}", "--property=default.api.timeout.ms=60000"]
    run(command("init", every, *cluster))

    def serve(name: str) -> Server:
        return start(name, "serve", every, key_file, f"--state-dir={folder}/{name}.state", *cluster)

    pool = stack.enter_context(ThreadPoolExecutor(2 * len(NAMESPACES)))
    stop = threading.Event()
    stack.callback(stop.set)
    servers = [serve("one")]
    urls = [servers[0].await_url()]
    survivors = NAMESPACES[1:]
    writers = [pool.submit(keep_writing, f"{urls[0]}/ns/{name}", key, stop) for name in survivors]
    servers.append(serve("two"))
    check_keys(urls[0], keys)
    urls.append(servers[1].await_url())
    check_spread(servers, urls, key)

    moved = min(having("fencelog_active", urls[1], key) - {"a"})
    audit = pool.submit(run, command("audit", f"--namespace={moved}", *cluster))
    check_loss_of_first(kafka, urls, key)
    audit.result()
    servers[1].process.kill()
    until("the failover", lambda: having("fencelog_active", urls[0], key) == set(survivors))
    # The copies that it kept when it handed over must have passed their checks.
    assert "Setting the state folder aside" not in servers[0].log.read_text()
    stop.set()
    writes = sum(writer.result() for writer in writers)
    print(f"Five namespaces in two processes passed, with {writes} writes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="fencelog-") as scratch, ExitStack() as cleanup:
        main(Path(scratch), cleanup)
