"""Re-encrypts with the newest key every value that an older key encrypted. Recordings are not changed.

Each batch commits separately and every key in the file decrypts, so an interruption loses nothing.
"""

from collections.abc import Callable
from typing import Any

import pyrage
from cryptography.fernet import InvalidToken
from sqlalchemy import Column, select, tuple_, update

from moodline.db.engine import open_transaction
from moodline.db.models import Base
from moodline.infra.crypto.field_encryption import decrypt_field, encrypt_field, load_records_keys
from moodline.infra.storage.audio_store import load_audio_keys

BATCH_SIZE = 200


def _reencrypt_identity(ciphertext: bytes) -> bytes | None:
    newest, *older = load_audio_keys()
    try:
        pyrage.decrypt(ciphertext, [newest])
    except pyrage.DecryptError:
        return bytes(pyrage.encrypt(pyrage.decrypt(ciphertext, older), [newest.to_public()]))
    return None


def _reencrypt_text(ciphertext: str) -> str | None:
    try:
        load_records_keys()[0].decrypt(ciphertext)
    except InvalidToken:
        return encrypt_field(decrypt_field(ciphertext))
    return None


def reencrypt_values(kind: str) -> int:
    """Re-encrypt the `sealed_` columns of the key `kind`, and return the number of values changed."""
    columns = [
        column for table in Base.metadata.sorted_tables for column in table.columns if column.name.startswith("sealed_")
    ]
    if kind == "audio":
        return sum(
            _reencrypt_column(column, _reencrypt_identity) for column in columns if column.name == "sealed_identity"
        )
    return sum(_reencrypt_column(column, _reencrypt_text) for column in columns if column.name != "sealed_identity")


def _reencrypt_column[Value](column: Column[Any], reencrypt: Callable[[Value], Value | None]) -> int:
    key_columns = list(column.table.primary_key)
    changed_count = 0
    last_key = None
    while True:
        with open_transaction() as db:
            batch = select(column, *key_columns).where(
                column.is_not(None), *([tuple_(*key_columns) > last_key] if last_key else [])
            )
            rows = db.execute(batch.order_by(*key_columns).limit(BATCH_SIZE).with_for_update(key_share=True)).all()
            for ciphertext, *key_values in rows:
                value = reencrypt(ciphertext)
                if value is not None:
                    db.execute(
                        update(column.table).where(tuple_(*key_columns) == tuple(key_values)).values({column: value})
                    )
                    changed_count += 1
        if len(rows) < BATCH_SIZE:
            return changed_count
        last_key = tuple(rows[-1][1:])
