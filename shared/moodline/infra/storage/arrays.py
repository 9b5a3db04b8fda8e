"""Stores arrays in an encrypted object as concatenated .npy files, without copying them."""

import io
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib import format as npy
from sqlalchemy.orm import Session

from moodline.encryption import DecryptionError
from moodline.infra.storage.audio_store import AudioStore
from moodline.infra.storage.streams import open_chunk_reader


def write_arrays(db: Session, audio_store: AudioStore, arrays: Iterable[np.ndarray]) -> str:
    """Write arrays to a new object, and return its name."""
    return audio_store.write_object(
        db, "features", open_chunk_reader(chunk for array in arrays for chunk in _encode_npy(array))
    )


def _encode_npy(array: np.ndarray) -> Iterator[bytes | memoryview]:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
    yield header.getvalue()
    yield array.reshape(-1).view(np.uint8).data


def read_arrays(audio_store: AudioStore, name: str) -> list[np.ndarray]:
    """Return the arrays in an object. Raise DecryptionError if it is damaged."""
    plaintext, is_complete = audio_store.read_object(name)
    if not is_complete:
        raise DecryptionError("A stored intermediate result is damaged.")
    content = plaintext.getbuffer()
    arrays = []
    plaintext.seek(0)
    while plaintext.tell() < len(content):
        npy.read_magic(plaintext)
        shape, _, dtype = npy.read_array_header_1_0(plaintext)
        arrays.append(np.frombuffer(content, dtype, math.prod(shape), plaintext.tell()).reshape(shape))
        plaintext.seek(arrays[-1].nbytes, io.SEEK_CUR)
    return arrays
