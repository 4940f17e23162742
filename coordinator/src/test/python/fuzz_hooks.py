"""Keeps Schemathesis from waiting years for a lease that it holds itself."""

from typing import Any

import schemathesis


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    wait = case.body.get("waitMs") if isinstance(case.body, dict) else None
    if isinstance(wait, int | float) and wait > 50:
        # The same resource, or an empty queue, would be answered only when this wait is over.
        case.body["resource"] = f"unheld/{case.id}"
