"""Reads and writes objects encrypted to a participant's age identity.

The identity is stored encrypted to the platform's audio key, which only the three audio workers hold.
"""

import hashlib
import io
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast
from uuid import UUID

import pyrage
from pyrage import x25519
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from moodline.db.models import ParticipantKey
from moodline.encryption import DecryptionError, decrypt_stream, encrypt_stream
from moodline.infra.crypto.identities import load_identities
from moodline.infra.crypto.keys import KeyUnavailableError
from moodline.infra.storage import object_store

KEY_CHECK_SAMPLES = 5
SPOOL_BYTES = 16 << 20  # Larger ciphertext is spooled to disk; plaintext never is.


def load_audio_keys() -> list[x25519.Identity]:
    """Return the platform's audio keys, newest first."""
    return load_identities("audio")


def require_audio_access() -> None:
    """Raise MoodlineError if the audio key or the object store's credentials are missing."""
    load_audio_keys()
    object_store.get_client()


def _can_decrypt(encrypted_identity: bytes) -> bool:
    try:
        pyrage.decrypt(encrypted_identity, load_audio_keys())
    except pyrage.DecryptError:
        return False
    return True


def generate_key(db: Session, participant_id: UUID) -> None:
    """Create the participant's identity. Raise KeyUnavailable if the audio key opens none of those that exist."""
    samples = db.scalars(select(ParticipantKey.sealed_identity).limit(KEY_CHECK_SAMPLES)).all()
    if samples and not any(map(_can_decrypt, samples)):
        raise KeyUnavailableError("The worker's audio key does not open the participants' keys.")
    identity = x25519.Identity.generate()
    ciphertext = pyrage.encrypt(f"{identity}\n".encode(), [load_audio_keys()[0].to_public()])
    row = {"participant_id": participant_id, "recipient": str(identity.to_public()), "sealed_identity": ciphertext}
    db.execute(insert(ParticipantKey).values(row).on_conflict_do_nothing())


@dataclass(frozen=True)
class AudioStore:
    """Reads and writes one participant's objects."""

    identity: x25519.Identity

    @classmethod
    def from_participant(cls, db: Session, participant_id: UUID) -> AudioStore:
        """Return the participant's store. Raise KeyUnavailableError if no audio key opens their identity."""
        ciphertext = db.get_one(ParticipantKey, participant_id).sealed_identity
        try:
            return cls(x25519.Identity.from_str(pyrage.decrypt(ciphertext, load_audio_keys()).decode().strip()))
        except pyrage.DecryptError:
            raise KeyUnavailableError("The worker's audio key does not open this participant's key.") from None

    def read_object(self, name: str, sha256: str | None = None) -> tuple[io.BytesIO, bool]:
        """Return the plaintext, and whether it is complete. Raise DecryptionError if sha256 does not match."""
        # Download first, so that a failing store cannot be mistaken for a truncated file.
        with _open_spool() as ciphertext:
            digest = hashlib.sha256()
            for chunk in object_store.read_object(name):
                digest.update(chunk)
                ciphertext.write(chunk)
            if sha256 not in (None, digest.hexdigest()):
                raise DecryptionError("The stored object is not the one that the device sent: its SHA-256 differs.")
            ciphertext.seek(0)
            plaintext = io.BytesIO()
            is_complete = decrypt_stream(ciphertext, plaintext, self.identity)
        return plaintext, is_complete

    def write_object(self, db: Session, directory: str, plaintext: BinaryIO, extra_recipient: str | None = None) -> str:
        """Encrypt and store plaintext, and return the object's name. It is discarded unless db commits."""
        name = object_store.reserve_name(directory)
        with _open_spool() as ciphertext:
            encrypt_stream(plaintext, ciphertext, str(self.identity.to_public()), *filter(None, [extra_recipient]))
            ciphertext.seek(0)
            object_store.put_object(name, ciphertext)
        object_store.keep_object(db, name)
        return name


def _open_spool() -> BinaryIO:
    return cast(BinaryIO, SpooledTemporaryFile(SPOOL_BYTES))
