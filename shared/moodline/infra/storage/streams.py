"""Adapts an iterable of chunks, or a function that writes, to a readable file."""

import io
import os
from collections.abc import Buffer, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import BinaryIO


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes | memoryview]) -> None:
        self.chunks = filter(None, chunks)
        self.unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        target = memoryview(buffer)
        self.unread = self.unread or memoryview(next(self.chunks, b""))
        count = min(len(target), len(self.unread))
        target[:count] = self.unread[:count]
        self.unread = self.unread[count:]
        return count


def open_chunk_reader(chunks: Iterable[bytes | memoryview]) -> BinaryIO:
    """Return a binary file that consumes chunks as it is read."""
    return io.BufferedReader(_ChunkReader(chunks))


@contextmanager
def open_pipe(write: Callable[[BinaryIO], object]) -> Iterator[io.BufferedReader]:
    """Run write in a thread, and yield a stream of its output, so that plaintext never reaches a file."""
    read_descriptor, write_descriptor = os.pipe()

    def write_output() -> None:
        with os.fdopen(write_descriptor, "wb") as target:
            write(target)

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(write_output)
        with os.fdopen(read_descriptor, "rb") as source:
            yield source
        future.result()
