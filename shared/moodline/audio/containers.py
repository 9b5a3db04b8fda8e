"""Reads from a container's bytes what FFmpeg does not report: that it is truncated, or why it cannot be opened."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO

MAX_OGG_PAGE_BYTES = 65_307
# Recorders write a size of about 2 or 4 GiB first, and never finish the header if they stream or are stopped.
UNFINISHED_RIFF_SIZE = 0x7FFF0000
MAX_WAV_CHUNKS = 100
MAX_COUNTED_HEADER_BYTES = 4096
MIN_TRAILING_BYTES = 512
CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")
TAG_MARKERS = (b"ID3", b"TAG", b"APETAGEX")
MPEG_1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG_2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def _read_bytes(file: BinaryIO, start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)


@dataclass(frozen=True)
class WavData:
    """Where a WAV's samples are, according to its header."""

    offset: int
    declared_size: int


def find_wav_data(file: BinaryIO) -> WavData | None:
    """Return the data chunk of a RIFF or RIFX file, or None if file is neither or has none."""
    magic = _read_bytes(file, 0, 4)
    offset = 12
    for _ in range(MAX_WAV_CHUNKS if magic in (b"RIFF", b"RIFX") else 0):
        header = _read_bytes(file, offset, 8)
        size = int.from_bytes(header[4:], "little" if magic == b"RIFF" else "big")
        if header.startswith(b"data"):
            return WavData(offset + 8, size)
        offset += 8 + size + size % 2
    return None


def has_stale_wav_length(file: BinaryIO) -> bool:
    """Return whether a WAV's samples go on after the length in its header, as when a recorder died while writing."""
    data = find_wav_data(file)
    return data is not None and has_trailing_audio(file, data.offset + data.declared_size)


def has_trailing_audio(file: BinaryIO, offset: int) -> bool:
    """Return whether file has more after offset than padding, a metadata chunk or a tag."""
    remaining_bytes = file.seek(0, os.SEEK_END) - offset
    if remaining_bytes < MIN_TRAILING_BYTES:
        return False
    next_bytes = _read_bytes(file, offset, 32).removeprefix(b"\0")  # a chunk of odd size is padded
    if next_bytes.startswith(TAG_MARKERS):
        return False
    sizes = (int.from_bytes(next_bytes[4:8], "little"), int.from_bytes(next_bytes[4:8], "big"))
    return not (CHUNK_NAME.fullmatch(next_bytes[:4]) and min(sizes) <= remaining_bytes)


def is_truncated(file: BinaryIO) -> bool:
    """Return whether a WAV or Ogg file ends before its own structure does."""
    size = file.seek(0, os.SEEK_END)
    data = find_wav_data(file)
    if data:
        # Some recorders count the header into the size of the data.
        return (
            size - data.offset + min(data.offset, MAX_COUNTED_HEADER_BYTES) < data.declared_size < UNFINISHED_RIFF_SIZE
        )
    if _read_bytes(file, 0, 4) == b"OggS":
        # Many recorders never set the end-of-stream flag, so only an incomplete page shows a cut.
        tail = _read_bytes(file, max(0, size - MAX_OGG_PAGE_BYTES), MAX_OGG_PAGE_BYTES)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27:
            return True
        lacing = page[27 : 27 + page[26]]
        page_length = 27 + page[26] + sum(lacing)
        return len(page) < page_length or b"OggS".startswith(page[page_length:] or b"none")
    return False


def is_truncated_mp3_frame(frame: bytes, duration_s: float) -> bool:
    """Return whether frame is shorter than its bit rate implies, which is the only sign of a truncated MP3."""
    if len(frame) < 4 or frame[0] != 0xFF:
        return False
    kbps = (MPEG_1_KBPS if frame[1] & 0x08 else MPEG_2_KBPS)[frame[2] >> 4]
    return len(frame) < int(kbps * 125 * duration_s) - 1


def describe_unreadable_file(file: BinaryIO) -> str:
    """Return a message that names the likely reason why file cannot be opened."""
    head = _read_bytes(file, 0, 64)
    if not head:
        return "The file is empty."
    if head.startswith((b"age-encryption.org/", b"-----BEGIN AGE")):
        return "The file is still encrypted with age."
    if head[4:8] == b"ftyp":
        return "This MP4, M4A or 3GP file has no usable index: the recorder stopped before it finished the file."
    return "The content is not audio in a known format, or its header is damaged."


def is_big_endian_float_wav(file: BinaryIO) -> bool:
    """Return whether file has this format, which FFmpeg would decode in the wrong byte order."""
    head = _read_bytes(file, 0, 64)
    tag = head[20:22] if head[20:22] != b"\xff\xfe" else head[46:48]
    return head.startswith(b"RIFX") and tag == b"\0\3"
