"""Streaming encryption and decryption of age v1 files."""

from typing import BinaryIO

import pyrage
from pyrage import x25519

from moodline.errors import MoodlineError


class DecryptionError(MoodlineError):
    """A file was encrypted to another key, or is damaged."""


class _CheckedWriter:
    """Records a write error, because pyrage ignores the failure of its last write."""

    def __init__(self, target: BinaryIO) -> None:
        self.target = target
        self.failure: OSError | None = None

    def write(self, content: bytes) -> int:
        try:
            return self.target.write(content)
        except OSError as error:
            self.failure = error
            raise

    def flush(self) -> None:
        pass


def encrypt_stream(plaintext: BinaryIO, target: BinaryIO, *recipients: str) -> None:
    """Write plaintext to target, encrypted to each of the age recipients."""
    writer = _CheckedWriter(target)
    try:
        pyrage.encrypt_io(plaintext, writer, [x25519.Recipient.from_str(recipient) for recipient in recipients])
    finally:
        if writer.failure:
            raise writer.failure
    target.flush()


def decrypt_stream(ciphertext: BinaryIO, target: BinaryIO, *identities: x25519.Identity) -> bool:
    """Write every authenticated chunk to target, and return whether that was the complete file.

    Raise DecryptionError if no identity opens the header.
    """
    try:
        pyrage.decrypt_io(ciphertext, target, list(identities))
    except pyrage.DecryptError as error:
        raise DecryptionError("The file was encrypted to another key, or its age header is damaged.") from error
    except OSError:
        return False
    return True
