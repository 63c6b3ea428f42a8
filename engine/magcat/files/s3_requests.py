"""Every request to S3 passes here: it waits out an outage, and fails without telling a secret.

Keys come from each process's own environment, so that no task, path or log can hold one.
"""

import errno
import logging
import os
import random
import re
import time
from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from datetime import timedelta
from functools import cache, lru_cache
from threading import Event
from typing import Any

lazy from obstore import exceptions
lazy from obstore.exceptions import BaseError
lazy from obstore.store import S3Store

from magcat.errors import UnavailableError

PATIENCE = "MAGCAT_S3_PATIENCE"
_PATIENCE_SECONDS, _SILENT_SECONDS = 300, 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 10.0
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_ROLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_ENDPOINT = re.compile(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[\w./-]*)?", re.I | re.A)
_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_PASSING_CODES = ("RequestTimeout", "IncompleteBody", "NoSuchUpload")

ABANDONED: ContextVar[Event] = ContextVar("abandoned")
"""In a helping thread, set once nobody waits for its answer any more, as after Ctrl-C."""
_given_up_until: dict[Hashable, float] = {}
"""A run that is stopping tidies up with one try a request, and does not wait all over again."""


def request[Result](bucket: str, url: str, send: Callable[[S3Store], Result]) -> Result:
    """Call `send` until the server answers. Its refusals become the OSErrors that a disk gives."""
    if _first_user() != os.getpid():  # obstore's threads are gone, and it would wait for ever
        raise OSError(f'{url}: a process that used S3 was forked; use the "spawn" start method')
    environment = {k: v.strip() for k, v in os.environ.items() if k.startswith(("AWS_", PATIENCE))}
    client = (bucket, frozenset(environment.items()))
    store, patience = _client(*client), _patience(environment)
    began, pause, has_told = time.monotonic(), _FIRST_PAUSE_SECONDS, False
    while True:
        try:
            return send(store)
        except (BaseError, FileNotFoundError) as error:
            # The server's own words quote the request, with its key and token: none go further.
            failure = _failure(error, url, environment)
        if not isinstance(failure, UnavailableError):
            raise failure
        waited = time.monotonic() - began
        if waited >= patience:
            _given_up_until[client] = time.monotonic() + patience / 3
        if began < _given_up_until.get(client, 0):
            raise UnavailableError(f"{failure} for {patience:g} s")
        if waited > _SILENT_SECONDS and not has_told:
            has_told = True
            logging.getLogger("magcat").warning("%s; trying for up to %g s", failure, patience)
        if ABANDONED.get(Event()).wait(random.uniform(pause / 2, pause)):
            raise failure
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS, patience / 4)


def settings(environment: Mapping[str, str]) -> dict[str, Any]:
    """What obstore is told, over what it reads from the environment itself."""
    config: dict[str, Any] = {n.lower(): environment[n] for n in _KEYS if environment.get(n)}
    if not all(re.fullmatch(r"[!-~]+", key) for key in config.values()):
        raise OSError(f"one of {', '.join(_KEYS)} holds a space or an unusual character")
    if config and not all(map(environment.get, _KEYS[:2])):
        raise OSError(f"set both {_KEYS[0]} and {_KEYS[1]}, or neither")
    if not _has_credentials(environment):
        # Left to itself, obstore would look for a cloud machine's role, and hang elsewhere.
        config = {"skip_signature": True, "access_key_id": "none", "secret_access_key": "none"}
    if endpoint := _endpoint(environment):
        if not _ENDPOINT.fullmatch(endpoint):
            raise OSError("AWS_ENDPOINT_URL must be like https://host:port, and hold no password")
        config["endpoint"] = endpoint
    return config


@cache
def _first_user() -> int:
    return os.getpid()


@lru_cache(16)
def _client(bucket: str, variables: frozenset[tuple[str, str]]) -> S3Store:
    environment = dict(variables)
    config = settings(environment)
    try:
        return S3Store(
            bucket,
            client_options={
                "allow_http": config.get("endpoint", "").lower().startswith("http:"),
                "timeout": timedelta(seconds=_patience(environment) / 3),
            },
            # obstore would not try a put again after a timeout, nor let Ctrl-C through meanwhile.
            retry_config={"max_retries": 0},
            **config,
        )
    except BaseError, ValueError:
        pass
    raise OSError("the AWS_ variables in the environment do not make a valid S3 configuration")


def _failure(error: Exception, url: str, environment: Mapping[str, str]) -> Exception:
    text = str(error)
    status = int(found[1]) if (found := re.search(r"status code: (\d{3})", text)) else 0
    code = found[1] if (found := re.search(r"<Code>([A-Za-z]{1,60})</Code>", text)) else ""
    server = _endpoint(environment) or "S3"
    answer = f"{server} answered {code or status}"
    if code == "NoSuchBucket":
        return OSError(f"{url}: no such bucket on {server}")
    if isinstance(error, FileNotFoundError) and code != "NoSuchUpload":
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url)
    if isinstance(error, exceptions.AlreadyExistsError) and status != 409:
        return FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), url)
    if status in (401, 403):
        hint = "check the keys" if _has_credentials(environment) else f"{_KEYS[0]} is not set"
        return PermissionError(f"{url}: access denied ({answer}); {hint}")
    if status == 507 or code.endswith("QuotaExceeded"):
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), url)
    if status == 416:
        return OSError(errno.ERANGE, "shorter than expected", url)
    if status in _PASSING_STATUSES or code in _PASSING_CODES:
        return UnavailableError(f"{url}: {answer}")
    if status:
        return OSError(f"{url}: {answer}")
    if "redirect" in text.lower():
        return OSError(f"{url}: the bucket lies in another region; set AWS_REGION")
    if "certificate" in text.lower():
        return OSError(f"{url}: the certificate of {server} is not trusted; set SSL_CERT_FILE")
    if isinstance(error, exceptions.InvalidPathError) or "InvalidPath" in text:
        return OSError(f"{url}: a key here has an empty part or a control character")
    return UnavailableError(f"{url}: {server} gave no answer")


def _has_credentials(environment: Mapping[str, str]) -> bool:
    return any(map(environment.get, (*_KEYS, *_ROLES)))


def _endpoint(environment: Mapping[str, str]) -> str:
    return next(filter(None, map(environment.get, _ENDPOINTS)), "")


def _patience(environment: Mapping[str, str]) -> float:
    text = environment.get(PATIENCE) or str(_PATIENCE_SECONDS)
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or not float(text):
        raise OSError(f"{PATIENCE} must be a number of seconds above 0, not {text!r}")
    return float(text)
