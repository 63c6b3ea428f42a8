"""Every request to an archive passes here, to be spaced out and tried again."""

import logging
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path

import httpx

from magcat.errors import MagcatError, UnavailableError
from magcat.version import __version__

TRIES = 5
FIRST_PAUSE_SECONDS = 4.0
LONGEST_WAIT_SECONDS = 3600
MOST_FILE_BYTES = 16 * 2**30
_MOST_PAGE_BYTES = 32 * 2**20
_CONNECT_SECONDS = 20
_ADDRESSES = {
    "csa": "https://csa.esac.esa.int/csa-sl-tap",
    "spdf": "https://spdf.gsfc.nasa.gov/pub/data",
}
_ADDRESS = re.compile(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[\w./~-]*)?", re.I | re.A)


class GlitchError(MagcatError):
    """This answer was bad, but the next may be good."""


class NotFoundError(MagcatError):
    """The server has no such address."""


class Connection:
    """To one archive. Threads share it, so that when one is told to wait, all do."""

    def __init__(self, archive: str, connections: int, timeout: float) -> None:
        variable = f"MAGCAT_{archive.upper()}_URL"
        self.address = (os.environ.get(variable, "").strip() or _ADDRESSES[archive]).rstrip("/")
        if not _ADDRESS.fullmatch(self.address):
            raise MagcatError(f"{variable} must be like https://host/folder, and hold no password")
        self._client = httpx.Client(
            base_url=self.address,
            headers={"User-Agent": f"magcat/{__version__}", "Accept-Encoding": "identity"},
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS), pool=None),
            limits=httpx.Limits(max_connections=connections),
            follow_redirects=True,
        )
        self._closed = threading.Event()
        self._quiet_until = 0.0

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def persist[Result](self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it gets through, with pauses that double."""
        for number in range(TRIES - 1):
            try:
                return attempt()
            except (GlitchError, UnavailableError) as error:
                pause = FIRST_PAUSE_SECONDS * 2**number * random.uniform(0.75, 1)
                pause = max(pause, self._quiet_until - time.monotonic())
                if pause > LONGEST_WAIT_SECONDS:
                    raise UnavailableError(
                        f"{self.address} asks to be left alone for {pause / 3600:,.1f} hours"
                    ) from error
                if self._closed.is_set():
                    raise
                logging.getLogger("magcat").warning("%s; trying again in %.0f s", error, pause)
                self._closed.wait(pause)
        return attempt()

    def save(self, path: str, file: Path, **query: str) -> None:
        with file.open("wb") as output:
            output.writelines(self._body(path, query, MOST_FILE_BYTES))

    def text(self, path: str, **query: str) -> str:
        return b"".join(self._body(path, query, _MOST_PAGE_BYTES)).decode(errors="replace")

    def _body(self, path: str, query: dict[str, str], most: int) -> Iterator[bytes]:
        while (wait := self._quiet_until - time.monotonic()) > 0 and not self._closed.wait(wait):
            pass
        url = f"{self.address}/{path}"
        try:
            with self._client.stream("GET", path, params=query or None) as response:
                self._check_status(url, response)
                size, promised = 0, int(response.headers.get("Content-Length", 0))
                for piece in response.iter_bytes():
                    if max(size := size + len(piece), promised) > most:
                        raise MagcatError(f"{url} sends more than the limit of {most:,} bytes")
                    yield piece
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnavailableError(f"{self.address} cannot be reached ({error})") from error
        except httpx.TimeoutException as error:
            raise GlitchError(f"{url} stayed silent past the time-out") from error
        except httpx.RequestError as error:
            raise GlitchError(f"the answer of {url} broke off ({error})") from error

    def _check_status(self, url: str, response: httpx.Response) -> None:
        status = response.status_code
        if status == httpx.codes.OK:
            return
        answer = f"{url} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        wait = _seconds(response.headers)
        self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
        if wait or status in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE):
            raise UnavailableError(answer)
        if response.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
            raise GlitchError(answer)
        raise (NotFoundError if status == httpx.codes.NOT_FOUND else MagcatError)(answer)


def _seconds(headers: httpx.Headers) -> float:
    """Retry-After is a number of seconds, or a date by the server's own clock."""
    asked = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", asked):
        return float(asked)
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(asked):
            now = parsedate_tz(headers.get("Date", ""))
            return max(mktime_tz(then) - (mktime_tz(now) if now else time.time()), 0)
    return 0
