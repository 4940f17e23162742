"""Leases with fencing tokens, from a Fencelog coordinator.

    with Fencelog() as fencelog, fencelog.lease("config/board", ttl=30, wait=60) as lease:
        lease.write("layout", "two columns")

A worker can be frozen just after it has checked its lease, and wake up once a successor has
started. No check of its own can prevent that, so the store must refuse its write. `Lease.write`,
`fencelog.sql` and `fencelog.langgraph` each check the lease's token in the same step as the write.

PYTEST_DONT_REWRITE: without this marker, pytest warns if the package was imported before it began.
"""

from importlib.metadata import version as _version

from fencelog._async._client import AsyncFencelog
from fencelog._async._lease import AsyncLease, AsyncLeaseRequest
from fencelog._async._queue import AsyncTask, AsyncTaskQueue
from fencelog._errors import (
    BusyError,
    FencelogError,
    FinishedError,
    LeaseLostError,
    LossReason,
    RefusedError,
    UnavailableError,
    VersionConflictError,
)
from fencelog._model import (
    Committed,
    Entry,
    EntryInfo,
    Kafka,
    LeaseInfo,
    LeaseOptions,
    LeaseState,
    Observation,
    ResourceStatus,
    Submitted,
    TaskCounts,
    TaskInfo,
)
from fencelog._protocol._commits import Change, Submission
from fencelog._sync._client import Fencelog
from fencelog._sync._lease import Lease, LeaseRequest
from fencelog._sync._queue import Task, TaskQueue

__version__ = _version("fencelog")

__all__ = [
    "AsyncFencelog",
    "AsyncLease",
    "AsyncLeaseRequest",
    "AsyncTask",
    "AsyncTaskQueue",
    "BusyError",
    "Change",
    "Committed",
    "Entry",
    "EntryInfo",
    "Fencelog",
    "FencelogError",
    "FinishedError",
    "Kafka",
    "Lease",
    "LeaseInfo",
    "LeaseLostError",
    "LeaseOptions",
    "LeaseRequest",
    "LeaseState",
    "LossReason",
    "Observation",
    "RefusedError",
    "ResourceStatus",
    "Submission",
    "Submitted",
    "Task",
    "TaskCounts",
    "TaskInfo",
    "TaskQueue",
    "UnavailableError",
    "VersionConflictError",
]
