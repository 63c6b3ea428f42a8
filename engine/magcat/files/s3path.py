"""A place on S3, with the part of `Path` that names, lists and reads."""

import errno
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import total_ordering
from pathlib import PurePath, PurePosixPath
from typing import Any, Literal

lazy from obstore.store import S3Store
lazy from pydantic_core import core_schema

from magcat.errors import MagcatError
from magcat.files.s3_requests import request
from magcat.files.s3_stream import Stream


@dataclass(frozen=True)
class Status:
    st_size: int = 0
    st_mtime: int = 0
    """In whole seconds, since a listing may be more exact than a header."""
    etag: str = ""
    is_folder: bool = False

    @classmethod
    def of(cls, meta: Any) -> Status:
        etag = (meta["e_tag"] or "").strip('"')
        return cls(meta["size"], int(meta["last_modified"].timestamp()), etag)


@total_ordering
class S3Path:
    """It has no `__fspath__`, so nothing can take it for a local folder named `s3:`.

    A folder is a prefix with something under it. Like `os.DirEntry`, a path from a listing
    remembers what the listing said, so that a walk costs one request a folder.
    """

    def __init__(self, bucket: str = "", *names: str, listed: Status | None = None) -> None:
        if not re.fullmatch(r"[\w.-]{3,255}", bucket, re.ASCII):  # not echoed: it may be a key
            raise MagcatError(
                "an S3 URL is s3://BUCKET/KEY; keys go in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and the server in AWS_ENDPOINT_URL"
            )
        kept: list[str] = []
        for name in names:
            kept = kept[:-1] if name == ".." else [*kept, name]
        self.bucket, self.key, self._listed = bucket, "/".join(kept), listed
        self.parts = (f"s3://{bucket}", *kept)
        if re.search(r"[\0-\x1f\x7f\ud800-\udfff]", self.key):
            raise MagcatError(f"{str(self)!r}: an S3 key must be text with no control character")

    def __str__(self) -> str:
        return "/".join(self.parts)

    def __repr__(self) -> str:
        return f"<S3Path {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, S3Path) and self.parts == other.parts

    def __lt__(self, other: S3Path) -> bool:
        return self.parts < other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return S3Path, (self.bucket, *self.parts[1:])

    def __truediv__(self, tail: str | PurePath) -> S3Path:
        return S3Path(self.bucket, *self.parts[1:], *PurePosixPath(tail).parts)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        return core_schema.is_instance_schema(cls)

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> S3Path:
        return self / ".."

    @property
    def parents(self) -> list[S3Path]:
        return [self.parent, *self.parent.parents] if self.key else []

    def with_name(self, name: str) -> S3Path:
        return self.parent / name

    def resolve(self) -> S3Path:
        return self

    def ask[Result](self, send: Callable[[S3Store], Result]) -> Result:
        return request(self.bucket, str(self), send)

    def stat(self) -> Status:
        if not self.key:
            raise FileNotFoundError(errno.ENOENT, "a bucket, not a file", str(self))
        return self._listed or Status.of(self.ask(lambda store: store.head(self.key)))

    def is_file(self) -> bool:
        try:
            return not self.stat().is_folder
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        if self._listed:
            return self._listed.is_folder
        first = self.ask(lambda store: next(store.list(self.key, chunk_size=1), None))
        return bool(first) or not self.key

    def exists(self) -> bool:
        return self.is_dir() or self.is_file()

    def iterdir(self) -> Iterator[S3Path]:
        found = self.ask(lambda store: store.list_with_delimiter(self.key))
        for key in found["common_prefixes"]:
            yield S3Path(self.bucket, *key.split("/"), listed=Status(is_folder=True))
        yield from self._files(found["objects"])

    def files_below(self, after: str = "") -> Iterator[S3Path]:
        """At any depth, with one request for each thousand."""
        offset = f"{self.key}/{after}" if after else None
        return self._files(self.ask(lambda store: store.list(self.key, offset=offset).collect()))

    def glob(self, pattern: str) -> Iterator[S3Path]:
        head, _, tail = pattern.partition("/")
        if head == "**":
            yield from self.glob(tail) if tail else [self]
            for child in self.iterdir():
                yield from child.glob(pattern) if child.is_dir() else [child] * (not tail)
        elif not re.search(r"[*?[]", head):
            yield from (self / head).glob(tail) if tail else filter(S3Path.exists, [self / head])
        else:
            for child in self.iterdir():
                if fnmatchcase(child.name, head) and (not tail or child.is_dir()):
                    yield from child.glob(tail) if tail else [child]

    def rglob(self, pattern: str) -> Iterator[S3Path]:
        return (file for file in self.files_below() if fnmatchcase(file.name, pattern))

    def open(self, mode: Literal["rb"], buffering: int = -1) -> io.BufferedReader:
        return io.BufferedReader(Stream(self))

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def read_text(self, encoding: str, errors: str | None = None) -> str:
        with io.TextIOWrapper(self.open("rb"), encoding, errors) as file:
            return file.read()

    def read_range(self, offset: int, size: int) -> tuple[bytes, Status]:
        def send(store: S3Store) -> tuple[bytes, Status]:
            answer = store.get(self.key, options={"range": (offset, offset + size)})
            status = Status.of(answer.meta)
            return bytes(answer.bytes()), status

        try:
            return self.ask(send)
        except OSError as error:
            if error.errno != errno.ERANGE:
                raise
        return b"", self.stat()

    def _files(self, objects: Any) -> Iterator[S3Path]:
        for meta in objects:
            if meta["path"] != self.key:  # the empty object by which some tools mark a folder
                yield S3Path(self.bucket, *meta["path"].split("/"), listed=Status.of(meta))
