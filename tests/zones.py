"""A fixture that moves the machine to another time zone."""

import time

import pytest


@pytest.fixture
def local_zone():
    with pytest.MonkeyPatch.context() as patch:

        def move_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move_to
    time.tzset()
