"""Streams a request body as chunks to code that runs in a worker thread.

The first chunk is awaited without a thread, so slow devices cost little. A longer body needs one of
MAX_CONCURRENT_UPLOADS slots. When none is free, the slowest upload is cancelled in favour of a new one.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect

from moodline.infra.web.errors import ApiError

MAX_BYTES = 1 << 30
UNBOUNDED = 1 << 62  # for routes that limit their own body, so that they can audit and explain a rejection
CHUNK_BYTES = 1 << 20
STALL_TIMEOUT_S = 30
MIN_BYTES_PER_S = 200
MAX_CONCURRENT_UPLOADS = 64  # each holds a thread, and up to two parts of 5 MiB
PREEMPTION_TIMEOUT_S = 10
_upload_slots = anyio.Semaphore(MAX_CONCURRENT_UPLOADS)
_awaited_since: dict[anyio.CancelScope, float] = {}


class UploadInterruptedError(ApiError):
    """The client stalled or disconnected before the end of the body."""

    def __init__(self) -> None:
        super().__init__(408, "interrupted", "The upload stalled or was interrupted.", retry=True)


def check_body_size(size: int, limit: int) -> None:
    """Raise ApiError 413 if size exceeds limit, both in bytes."""
    if size > limit:
        cause = "A recording may be at most 1 GiB." if limit == MAX_BYTES else "The body is longer than Upload-Length."
        raise ApiError(413, "too_large", cause)


class _Body:
    def __init__(self, request: Request, limit: int) -> None:
        self.stream = request.stream()
        self.limit = limit
        self.received_bytes = 0
        self.has_ended = False
        self.is_interrupted = False

    async def read_chunk(self) -> bytes:
        parts = []
        size = 0
        started_at = anyio.current_time()
        with anyio.CancelScope() as timeout_scope:
            if self.received_bytes:
                _awaited_since[timeout_scope] = started_at
            try:
                while size < CHUNK_BYTES and not self.has_ended:
                    timeout_scope.deadline = STALL_TIMEOUT_S + min(
                        anyio.current_time(), started_at + size / MIN_BYTES_PER_S
                    )
                    part = await anext(self.stream, b"")
                    parts.append(part)
                    size += len(part)
                    self.has_ended = not part
            except ClientDisconnect:
                self.is_interrupted = True
            finally:
                _awaited_since.pop(timeout_scope, None)
        self.received_bytes += size
        self.is_interrupted = self.is_interrupted or timeout_scope.cancelled_caught
        check_body_size(self.received_bytes, self.limit)
        return b"".join(parts)

    @property
    def has_more(self) -> bool:
        return not (self.has_ended or self.is_interrupted)

    def iterate_chunks(self, first_chunk: bytes) -> Iterator[bytes]:
        yield first_chunk
        while self.has_more:
            yield anyio.from_thread.run(self.read_chunk)
        if self.is_interrupted:
            raise UploadInterruptedError


@asynccontextmanager
async def stream_body(request: Request, limit: int = MAX_BYTES) -> AsyncIterator[Iterator[bytes]]:
    """Yield an iterator of the body's chunks, which raises Interrupted after the last one if the body is incomplete.

    Raise ApiError 413 before reading if Content-Length exceeds limit.
    """
    check_body_size(int(request.headers.get("content-length", 0)), limit)
    body = _Body(request, limit)
    chunks = body.iterate_chunks(await body.read_chunk())
    if not body.has_more:
        yield chunks
        return
    await _acquire_upload_slot()
    try:
        yield chunks
    finally:
        _upload_slots.release()


async def _acquire_upload_slot() -> None:
    with anyio.move_on_after(2 * PREEMPTION_TIMEOUT_S):
        while True:
            slowest = min(_awaited_since, key=_awaited_since.__getitem__, default=None)
            if (
                not _upload_slots.value
                and slowest
                and anyio.current_time() - _awaited_since[slowest] > PREEMPTION_TIMEOUT_S
            ):
                slowest.cancel()
            with anyio.move_on_after(1):
                return await _upload_slots.acquire()
    raise ApiError(503, "unavailable", "Too many large uploads are in progress. Try again later.", retry=True)
