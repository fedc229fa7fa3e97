"""What every test of the recorder starts from."""

from contextlib import contextmanager

import pytest
from recorders import client, proxy
from upstream import Upstream


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server
        server.rest_of_stream.set()
        server.shutdown()


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture(params=["middleware", "proxy"])
def recorded(request, upstream, logs):
    """A block in which a client's calls are recorded, one way or the other."""

    @contextmanager
    def block():
        if request.param == "middleware":
            yield client(upstream.url, logs)
        else:
            with proxy(upstream.url, logs) as url:
                yield client(url)

    return block
