"""A restore is one transaction: the platform has all of a backup's tables or none of them."""

from pathlib import Path

import pyrage
from sqlalchemy import select
from sqlalchemy.orm import Session

import moodline_migrations
from moodline.db.models import ParticipantKey
from moodline.domain import audit, audit_chain
from moodline.domain.accounts import get_enabled_account
from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline.infra.storage import object_store
from moodline.infra.storage.audio_store import load_audio_keys
from moodline.operations.backup.archive import Archive
from moodline.operations.backup.restore import restore_objects, restore_tables
from moodline.operations.backup.revocations import RevocationResult, apply_revocation_log, load_revocation_log
from moodline.settings import get_settings
from moodline_cli.administration import COMMAND_LINE, open_operator_transaction, set_up_platform
from moodline_cli.terminal import print_notice, show_progress


def restore_platform(backup: Path, key: Path, administrator: str) -> tuple[RevocationResult, list[str]]:
    """Restore backup. Return what the revocation log changed, and a description of each lost object."""
    archive = Archive.from_key_file(backup, key)
    manifest = archive.verify_tables()
    with open_operator_transaction(any_schema=True) as db, show_progress() as progress:
        object_store.create_bucket()
        restore_tables(db, archive, manifest, moodline_migrations.upgrade)
        account = get_enabled_account(db, administrator)
        if Role.ADMINISTRATOR not in account.roles:
            raise MoodlineError(f"{administrator} is not an administrator in this backup.")
        _require_matching_audio_key(db)
        backups = get_settings().get_required("backups")
        archives = [archive, *archive.list_siblings(backups)]
        revocations = apply_revocation_log(db, load_revocation_log(db, archives, backups))
        lost_objects = restore_objects(db, archives, progress)
        verification = audit_chain.verify_chain(db)
        if not verification.intact:
            print_notice(f"Warning: the backup's audit trail is not valid under this audit key. {verification.message}")
        audit.record_event(
            db, audit.Actor(account.id, client=COMMAND_LINE), audit.Action.RESTORE, object_id=backup.name
        )
    set_up_platform()
    return revocations, lost_objects


def _require_matching_audio_key(db: Session) -> None:
    try:
        for encrypted_identity in db.scalars(select(ParticipantKey.sealed_identity).limit(20)):
            pyrage.decrypt(encrypted_identity, load_audio_keys())
    except pyrage.DecryptError:
        raise MoodlineError(
            "The audio key does not open this backup. Put back the secrets as they were after the last rotation."
        ) from None
