"""Checks and converts callers' arguments. Each error names the argument."""

import inspect
import math
import re
from datetime import timedelta

from fencelog._model import Duration

_LONGEST = timedelta(days=3650).total_seconds()


def seconds(name: str, duration: Duration) -> float:
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of seconds or a timedelta, not {duration!r}")
    if math.isnan(value) or value < 0:
        raise ValueError(f"{name} must be 0 or more seconds, not {duration!r}")
    return min(value, _LONGEST)


def millis(name: str, duration: Duration) -> int:
    return round(seconds(name, duration) * 1000)


def check_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    value.encode()


def data(name: str, value: bytes | str) -> bytes:
    if not isinstance(value, str | bytes | bytearray | memoryview):
        raise TypeError(f"{name} must be bytes or a str, not {type(value).__name__}")
    return value.encode() if isinstance(value, str) else bytes(value)


def check_request_id(key: str | None) -> None:
    if key is not None and not re.fullmatch(r"[!-~]([ -~]{0,510}[!-~])?", key):
        raise ValueError(
            "idempotency_key must be 1 to 512 printable ASCII characters, with no outer spaces"
        )


def require_blocking(name: str, function: object) -> None:
    """Rejects an async function, since calling it unawaited would do nothing and seem to work."""
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} cannot be an async function here, since nothing would await it")
