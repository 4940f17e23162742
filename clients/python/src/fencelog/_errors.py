"""What can go wrong. The attributes have defaults so that the errors survive pickling."""

from enum import Enum


class FencelogError(RuntimeError):
    """The base class of this client's errors.

    It extends RuntimeError because LangGraph's default retry policy does not retry those.
    """


class UnavailableError(FencelogError):
    """No answer came in time, so the command may or may not have taken effect."""


class BusyError(FencelogError):
    """Someone else holds `resource`, for `remaining` more seconds unless they renew.

    `is_shared` and `is_subtree` describe their lease, and `blocked_by` is its resource if that is
    another one. If `is_waiting`, they hold nothing yet, but are ahead in the queue.
    """

    def __init__(
        self,
        message: str,
        holder: str | None = None,
        remaining: float | None = None,
        resource: str | None = None,
        *,
        is_shared: bool = False,
        is_subtree: bool = False,
        is_waiting: bool = False,
        blocked_by: str | None = None,
    ):
        super().__init__(message)
        self.holder = holder
        self.remaining = remaining
        self.resource = resource
        self.is_shared = is_shared
        self.is_subtree = is_subtree
        self.is_waiting = is_waiting
        self.blocked_by = blocked_by


class FullError(BusyError):
    """A worker could not join its queue's line, which does not show that no task is ready."""


class FinishedError(FencelogError):
    """A queue or a pool has no unfinished task."""


class VersionConflictError(FencelogError):
    """The entry has another `version` than was expected; 0 if it is absent."""

    def __init__(self, message: str, version: int = 0):
        super().__init__(message)
        self.version = version


class RefusedError(FencelogError):
    """Any other refusal, with a stable `code` such as INVALID or FORBIDDEN."""

    def __init__(self, message: str, code: str = "UNKNOWN"):
        super().__init__(message)
        self.code = code


class LossReason(Enum):
    """How the loss of a lease came about, or came to light."""

    # Pickles and LangGraph checkpoints store a member by its value, so no value may change.
    NOT_RENEWED = "was not renewed in time: this process was paused, or no coordinator answered"
    EXPIRED = "expired"
    MAX_HOLD = "reached its maximum hold"
    REVOKED = "was revoked"
    TRANSFERRED = "was transferred"
    RELEASED = "was released"
    RESTORED = "ended when the namespace was restored"
    STALE_TOKEN = "is stale, since the resource has been granted again"
    UNKNOWN_TOKEN = "was never granted in this namespace"
    CLIENT_CLOSED = "ended as its client closed"
    OTHER = "has ended"

    def __repr__(self) -> str:
        return f"LossReason.{self.name}"


class LeaseLostError(FencelogError):
    """A lease is over, or its token was refused. Stop the work that it guarded.

    To go on, acquire the resource again and read its state anew: someone may have changed it.
    """

    def __init__(
        self,
        message: str,
        resource: str = "",
        token: int = 0,
        reason: LossReason = LossReason.OTHER,
    ):
        super().__init__(message)
        self.resource = resource
        self.token = token
        self.reason = reason


def lost(resource: str, token: int, reason: LossReason, note: str | None = None) -> LeaseLostError:
    message = f"the lease on {resource!r} with token {token} {reason.value}"
    if reason is LossReason.UNKNOWN_TOKEN:
        message += ", or its resource was purged since"
    return LeaseLostError(f"{message}: {note}" if note else message, resource, token, reason)


def in_doubt(resource: str, token: int) -> LeaseLostError:
    what = "may have ended: its commit or release got no answer"
    return LeaseLostError(f"the lease on {resource!r} with token {token} {what}", resource, token)
