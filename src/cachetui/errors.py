"""Failures that are the user's to fix, and so get a message in place of a traceback."""

from enum import StrEnum
from typing import NamedTuple


class UsageError(Exception):
    """A wrong call or a broken setting. The command exits with 2."""


class UnreadableError(Exception):
    """A file or record that cannot be read. The message names the cause."""


class ChangedError(UnreadableError):
    """A log no longer holds what was read from it."""

    def __init__(self) -> None:
        super().__init__("has changed since it was read")


class LeftOut(StrEnum):
    """Why a sound record is no turn. It travels with the problems, and is counted where they are listed."""

    NO_MODEL = "no call to a model, such as a token count or another endpoint"
    ANSWERED_FROM_A_CACHE = "answered by a gateway's own cache of responses"
    NO_TOKENS = "a call with no tokens counted, such as one that failed or was aborted"


class Problem(NamedTuple):
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}" if self.line else f"{self.file} {self.message}"


# A followed file with this problem is read again for a while.
NOT_THERE_YET = "a body that it names is not in its data/ folder"

# What bad input raises. Readers check shapes at the edge, so that any other error is a bug and shows as one.
MALFORMED = (ValueError, RecursionError, OverflowError)
