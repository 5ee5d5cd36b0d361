"""The bytes of builds, such as chunks and index shards, each checked against its digest."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import BuildPurgedError, DamagedBuildError
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.store.builds import require_open
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import blobs, builds, parts

_BYTES_AT_A_TIME = 2**21
_PARTS_AT_A_TIME = 500
decode_chunk = msgspec.msgpack.Decoder(Chunk).decode

_READ = (
    sa.select(parts.c.position, parts.c.digest, blobs.c.data)
    .join(blobs, (blobs.c.digest == parts.c.digest) & (blobs.c.pattern == sa.bindparam("pattern")))
    .where(parts.c.build_id == sa.bindparam("build_id"), parts.c.kind == sa.bindparam("kind"))
    .where(parts.c.position.in_(sa.bindparam("positions", expanding=True)))
    .execution_options(large_bytes=True)
)


class Kind(StrEnum):
    DRAFT = "draft"
    CHUNK = "chunk"
    INDEX = "index"
    CHANGE_LOG = "change log"


_CHANGES = "changes since "


def changes_kind(old: Build | None) -> str:
    """Of the notes on a comparison with that build. They are the only parts added to a published one."""
    return _CHANGES + (old.id if old else "nothing")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:40]


class Parts:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        blob, part = sql.insert(blobs), sql.insert(parts)
        # Comparing the bytes lets a rebuild mend a damaged blob that has the right digest.
        self._put_blob = blob.on_conflict_do_update(
            index_elements=blobs.primary_key,
            set_={"data": blob.excluded.data},
            where=blobs.c.data != blob.excluded.data,
        )
        self._put_part = part.on_conflict_do_update(
            index_elements=parts.primary_key, set_={"digest": part.excluded.digest}
        )

    def put(self, build: Build, kind: str, pieces: Iterable[tuple[int, bytes]]) -> None:
        """
        Store pieces by position, a few megabytes per transaction. Doing it twice is harmless.

        :raises BuildOvertakenError: this build or a later one has been published.
        """
        group: dict[int, bytes] = {}
        size = 0
        for position, data in pieces:
            group[position] = data
            if (size := size + len(data)) >= _BYTES_AT_A_TIME:
                self._put(build, kind, group)
                group, size = {}, 0
        if group:
            self._put(build, kind, group)

    def _put(self, build: Build, kind: str, pieces: dict[int, bytes]) -> None:
        digests = {position: _digest(data) for position, data in pieces.items()}
        new_blobs = {digests[position]: data for position, data in pieces.items()}
        with self._sql.write_cache(build.pattern) as connection:
            if not kind.startswith(_CHANGES):
                require_open(connection, build.id)
            connection.execute(
                self._put_blob, [{"pattern": build.pattern, "digest": d, "data": data} for d, data in new_blobs.items()]
            )
            connection.execute(
                self._put_part,
                [{"build_id": build.id, "kind": kind, "position": p, "digest": d} for p, d in digests.items()],
            )
            connection.execute(sa.update(builds).filter_by(id=build.id).values(progress_at=clock.now()))

    def put_chunks(self, build: Build, kind: Kind, chunks: Iterable[tuple[int, Chunk]]) -> None:
        self.put(build, kind, ((position, msgspec.msgpack.encode(chunk)) for position, chunk in chunks))

    def read(self, build: Build, kind: str, positions: Sequence[int]) -> Iterator[bytes]:
        """
        The pieces in order, holding no connection between them. Never short.

        :raises BuildPurgedError: the build was purged.
        :raises DamagedBuildError: a piece is missing or fails its checksum.
        """
        done, step = 0, 1  # the first piece alone, so that a reader starts at once
        while wanted := positions[done : done + step]:
            asked = {"pattern": build.pattern, "build_id": build.id, "kind": kind, "positions": list(wanted)}
            with self._sql.read() as connection:
                found = {position: (digest, data) for position, digest, data in connection.execute(_READ, asked)}
            for position in wanted:
                digest, data = found.get(position, ("", b""))
                if _digest(data) != digest:
                    raise self._loss(build, f"{kind} {position} {'fails its checksum' if digest else 'is missing'}")
                yield data
            done += len(wanted)
            step = min(_BYTES_AT_A_TIME // (len(data) + 1) + 1, _PARTS_AT_A_TIME)

    def chunks(self, build: Build, positions: Sequence[int], kind: Kind = Kind.CHUNK) -> Iterator[Chunk]:
        return map(decode_chunk, self.read(build, kind, positions))

    def digests(self, build: Build, kind: str = Kind.CHUNK) -> dict[int, str]:
        """Of the parts stored so far, by position."""
        wanted = sa.select(parts.c.position, parts.c.digest).filter_by(build_id=build.id, kind=kind)
        with self._sql.read() as connection:
            return {row.position: row.digest for row in connection.execute(wanted)}

    def _loss(self, build: Build, what: str) -> Exception:
        with self._sql.read() as connection:
            if connection.scalar(sa.select(builds.c.stored).filter_by(id=build.id)):
                return DamagedBuildError(f"build {build.id} of '{build.pattern}' is damaged: {what}; rebuild it")
        return purged(build)


def purged(build: Build) -> BuildPurgedError:
    return BuildPurgedError(
        f"build {build.id} of '{build.pattern}' has been purged; read the pattern again for its current build"
    )
