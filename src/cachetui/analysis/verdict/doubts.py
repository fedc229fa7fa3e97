"""Why a turn is not judged on its usage as logged."""

from enum import StrEnum, auto


class Doubt(StrEnum):
    NO_USAGE = auto()
    STUB = auto()  # it cannot belong to the request
    NO_CACHED_COUNT = auto()
    COUNTED_TWICE = auto()  # the uncached count includes the cached tokens
