"""A holder that is not told of its loss, so that only the database's fence can stop it."""

from contextlib import nullcontext
from unittest.mock import patch

from fencelog._session import Session


def without_notices():
    return patch.object(Session, "watching", lambda *_: nullcontext())
