"""Splits a file that is several files joined end to end, which FFmpeg would stop reading after the first."""

import io
import os
import re
from collections.abc import Buffer
from itertools import pairwise
from typing import BinaryIO

from moodline.audio.status import Status, UnusableAudioError

MAX_PARTS = 4000
SCAN_BYTES = 4 << 20
MAX_HEADER_BYTES = 128
# For each format: a marker that is quick to search for, its offset in a header, and the header's pattern.
HEADERS = [
    (marker, offset, re.compile(pattern, re.DOTALL))
    for marker, offset, pattern in [
        (b"WAVE", 8, rb"R(?:IFF|IFX|F64)....WAVE[ -~]{4}"),
        (b"ftyp", 4, rb"\0\0\0.ftyp[ -~]{4}"),
        (b"\x1a\x45\xdf\xa3", 0, rb"\x1a\x45\xdf\xa3.{1,64}?(?:webm|matroska)"),
        (b"OggS\0\2", 0, rb"OggS\0\x02\0{8}.{14}(?:OpusHead|\x01vorbis|\x7fFLAC|Speex)"),
        (b"fLaC", 0, rb"fLaC[\0\x80]\0\0\x22"),
        (b"#!AMR", 0, rb"#!AMR(?:-WB)?\n"),
        (b"FORM", 0, rb"FORM....AIF[FC]"),
        (b"caff", 0, rb"caff\0\x01\0\0desc"),
        (b".snd", 0, rb"\.snd\0\0\0.{5}\0\0\0"),
        (b"riff", 0, rb"riff\x2e\x91\xcf\x11\xa5\xd6"),
        (b"\x30\x26\xb2\x75", 0, rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
        (b"NIST_1A\n", 0, rb"NIST_1A\n"),
    ]
]


class FileSlice(io.RawIOBase):
    """A read-only view of the bytes of file from start to end."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self.file = file
        self.start = start
        self.length = end - start
        self.position = 0

    def readable(self) -> bool:
        """Return True."""
        return True

    def seekable(self) -> bool:
        """Return True."""
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move to offset within the view, and return the new position."""
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.length}[whence]
        self.position = max(0, origin + offset)
        return self.position

    def readinto(self, buffer: Buffer) -> int:
        """Fill buffer from the current position, and return the number of bytes read."""
        view = memoryview(buffer)
        self.file.seek(self.start + min(self.position, self.length))
        content = self.file.read(max(0, min(len(view), self.length - self.position)))
        view[: len(content)] = content
        self.position += len(content)
        return len(content)


def split_parts(file: BinaryIO) -> list[BinaryIO]:
    """Return a view of each joined file, or file itself if it is one. Raise UnusableAudio beyond MAX_PARTS."""
    starts = _find_header_offsets(file)
    if len(starts) < 2:
        return [file]
    size = file.seek(0, os.SEEK_END)
    return [io.BufferedReader(FileSlice(file, start, end), 512) for start, end in pairwise([*starts, size])]


def _find_header_offsets(file: BinaryIO) -> list[int]:
    """Return each offset at which a header of the file's own format begins."""
    file.seek(0)
    head = file.read(MAX_HEADER_BYTES)
    header = next(((marker, offset, pattern) for marker, offset, pattern in HEADERS if pattern.match(head)), None)
    if header is None:
        return []
    marker, marker_offset, pattern = header
    offsets = []
    for chunk_start in range(0, file.seek(0, os.SEEK_END), SCAN_BYTES):
        file.seek(chunk_start)
        chunk = file.read(SCAN_BYTES + MAX_HEADER_BYTES)
        for match in re.finditer(re.escape(marker), chunk):
            start = match.start() - marker_offset
            if 0 <= start < SCAN_BYTES and pattern.match(chunk, start):
                offsets.append(chunk_start + start)
            if len(offsets) > MAX_PARTS:
                raise UnusableAudioError(Status.UNDECODABLE, f"The file is over {MAX_PARTS:,} files joined end to end.")
    return _drop_parallel_streams(offsets) if marker.startswith(b"OggS") else offsets


def _drop_parallel_streams(offsets: list[int]) -> list[int]:
    """An Ogg file begins with one short page for each of its streams, and those are not separate files."""
    return [offsets[0], *(later for earlier, later in pairwise(offsets) if later - earlier > MAX_HEADER_BYTES)]
