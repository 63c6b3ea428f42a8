"""Keep one broken TLS connection from breaking every other of Dask's event loop.

Python leaves a failed write in OpenSSL's error queue, where each later read on that thread finds
it, so one dead worker would cut the scheduler off from everyone. This is needed until Python
fixes https://github.com/python/cpython/issues/148594.
"""

import ssl
from contextlib import suppress
from functools import cache

from tornado.iostream import SSLIOStream


@cache
def isolate_failures() -> None:
    close, context = SSLIOStream.close_fd, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_and_forget(stream: SSLIOStream) -> None:
        with suppress(ssl.SSLError):
            context.set_ciphers("none at all")  # refusing this empties the queue
        close(stream)

    SSLIOStream.close_fd = close_and_forget  # type: ignore[method-assign, assignment]
