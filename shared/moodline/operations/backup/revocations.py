"""Applies the revocation log to a restored database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from moodline.db.models import (
    Account,
    ApiToken,
    CareTeamMember,
    Clip,
    Consent,
    Device,
    EnrolmentCode,
    Erasure,
    Invitation,
    Participant,
    Revocation,
    Scope,
    Task,
    Verdict,
    get_utc_now,
)
from moodline.domain.accounts import clear_credentials
from moodline.domain.revocation_log import (
    ENTRY_NAME,
    SUPERSEDED_MARKER,
    compute_fingerprint,
    get_log_directory,
    read_revocation_log,
)
from moodline.errors import MoodlineError
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.operations.backup.archive import CHECKSUMS, Archive, read_recipient
from moodline.operations.erasure import erase_participant_data

Entries = dict[str, datetime]


@dataclass(frozen=True)
class RevocationResult:
    """What applying the revocation log changed."""

    erased_count: int
    accounts_to_reset: list[str]
    """Those whose password has changed since the backup."""


def load_revocation_log(db: Session, archives: Sequence[Archive], backups: Path) -> Entries:
    """Return the log's entries. Raise MoodlineError if it is missing, or older than any of archives.

    The first archive is the one whose tables are in db.
    """
    entries = read_revocation_log(backups)
    directory = get_log_directory(backups)
    recipient = str(archives[0].key.to_public())
    advice = "Copy the latest revocation log here, or what was erased or revoked would be restored."
    if recipient not in entries:
        raise MoodlineError(f"{directory} is missing, or is not this backup's revocation log. {advice}")
    if SUPERSEDED_MARKER in entries:
        raise MoodlineError(
            f"{directory} is older than the revocation log that its file `{SUPERSEDED_MARKER}` names. {advice}"
        )
    fingerprints = {name.partition(".")[0] for name in entries}
    for archive in archives[1:]:
        is_logged = (archive.directory / CHECKSUMS).exists() and read_recipient(archive.directory) == recipient
        if is_logged and compute_fingerprint("backup", archive.directory.name) not in fingerprints:
            raise MoodlineError(f"{directory} is older than the backup {archive.directory.name}. {advice}")
    has_revocations = "revocations" in archives[0].read_manifest()["tables"]
    if has_revocations and set(db.scalars(select(Revocation.name))) - set(entries):
        raise MoodlineError(f"{directory} is older than the backup. {advice}")
    return entries


def apply_revocation_log(db: Session, entries: Entries) -> RevocationResult:
    """Repeat every revocation, withdrawal and erasure that happened after the backup."""
    new_names = {name for name in entries if "." in name and ENTRY_NAME.fullmatch(name)}
    new_names -= set(db.scalars(select(Revocation.name)))
    db.add_all(Revocation(name=name) for name in new_names)
    revoked = {name.partition(".")[0]: entries[name] for name in new_names}
    accounts_to_reset = _revoke_accounts(db, revoked)
    _revoke_grants(db, revoked)
    _revoke_devices(db, revoked, entries)
    _withdraw_consents(db, entries)
    identifying_ids = [clip_id for clip_id in db.scalars(select(Clip.id)) if str(clip_id) in entries]
    db.execute(update(Clip).where(Clip.id.in_(identifying_ids)).values(verdict=Verdict.IDENTIFYING))
    return RevocationResult(_erase_participants(db, entries), accounts_to_reset)


def _revoke_accounts(db: Session, revoked: Entries) -> list[str]:
    names_to_reset = []
    for account in db.scalars(select(Account).order_by(Account.name)):
        account.disabled_at = account.disabled_at or revoked.get(compute_fingerprint("account", account.id))
        account.roles = [role for role in account.roles if compute_fingerprint("role", account.id, role) not in revoked]
        if account.recovery_digests:
            digests = account.recovery_digests
            account.recovery_digests = [
                digest for digest in digests if compute_fingerprint("secret", digest) not in revoked
            ]
        if compute_fingerprint("secret", account.password_hash) in revoked:
            clear_credentials(account)
            names_to_reset.append(account.name)
    return names_to_reset


def _revoke_grants(db: Session, revoked: Entries) -> None:
    for table in (ApiToken, Invitation, EnrolmentCode):
        digests = [
            digest for digest in db.scalars(select(table.digest)) if compute_fingerprint("secret", digest) in revoked
        ]
        db.execute(delete(table).where(table.digest.in_(digests)))
    for member in db.scalars(select(CareTeamMember)).all():
        if compute_fingerprint("care team", member.account_id, member.participant_id) in revoked:
            db.delete(member)


def _revoke_devices(db: Session, revoked: Entries, entries: Entries) -> None:
    for device in db.scalars(select(Device).filter_by(revoked_at=None)):
        # Up to schema 0004, a device's entry was named by its id, and so refers to its first token.
        first_token_revoked_at = None if device.reenrolled_at else entries.get(str(device.id))
        device.revoked_at = revoked.get(compute_fingerprint("secret", device.token_digest), first_token_revoked_at)


def _withdraw_consents(db: Session, entries: Entries) -> None:
    for consent in db.scalars(select(Consent).filter_by(withdrawn_at=None)).all():
        consent.withdrawn_at = entries.get(str(consent.id))
        if consent.withdrawn_at and consent.scope is Scope.ANNOTATION:
            enqueue_job(db, Task.WITHDRAW_CLIPS, priority=Priority.FIRST, participant_id=consent.participant_id)


def _erase_participants(db: Session, entries: Entries) -> int:
    participant_ids = [
        participant_id for participant_id in db.scalars(select(Participant.id)).all() if str(participant_id) in entries
    ]
    for participant_id in participant_ids:
        report = erase_participant_data(db, participant_id)
        if not db.scalar(select(Erasure.id).filter_by(participant_id=participant_id)):
            requested_at = entries[str(participant_id)]
            db.add(
                Erasure(
                    participant_id=participant_id, requested_at=requested_at, finished_at=get_utc_now(), report=report
                )
            )
    return len(participant_ids)
