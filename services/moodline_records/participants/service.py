"""Creates and updates participants and their care teams."""

from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from moodline.db.engine import acquire_advisory_lock
from moodline.db.models import Account, Alert, CareTeamMember, Participant, Task
from moodline.domain.accounts import find_account, get_enabled_account
from moodline.domain.alerts.ownership import IS_OPEN, has_active_clinician
from moodline.domain.alerts.scheduling import notify_after_team_change
from moodline.domain.audit import Action, record_event
from moodline.domain.revocation_log import record_revocation
from moodline.infra.crypto.field_encryption import encrypt_field
from moodline.infra.jobs.scheduling import Priority, enqueue_job
from moodline.infra.web.errors import ApiError, build_not_found_error
from moodline_records.accounts.schemas import AccountOut
from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.auth.principal import CARE_TEAM_ROLES, Principal, get_visible_participant
from moodline_records.participants.schemas import ParticipantChange, ParticipantCreate, ParticipantOut
from moodline_records.web.pagination import Page, Pager


def get_participant(db: Session, principal: Principal, participant_id: UUID) -> ParticipantOut:
    """Return a visible participant, or raise ApiError 404."""
    return ParticipantOut.from_row(get_visible_participant(db, principal, participant_id))


def list_participants(
    db: Session,
    principal: Principal,
    pager: Pager,
    *,
    code: str | None = None,
    code_part: str | None = None,
    without_clinician: bool = False,
) -> Page[ParticipantOut]:
    """Return a page of the visible participants that match each given filter, by code."""
    query = select(Participant).where(principal.visible_participants)
    if code:
        query = query.where(Participant.code == code)
    if code_part:
        query = query.where(Participant.code.icontains(code_part, autoescape=True))
    if without_clinician:
        query = query.where(~has_active_clinician(Participant.id))
    page = pager.fetch_page(db, query, [Participant.code], ParticipantOut.from_row)
    get_audit_scope(db).add_participants(participant.id for participant in page.items)
    return page


def create_participant(db: Session, principal: Principal, body: ParticipantCreate) -> ParticipantOut:
    """Create a participant with their care team, and enqueue the generation of their key."""
    acquire_advisory_lock(db, "participants")
    if db.scalar(select(Participant.id).where(func.lower(Participant.code) == func.lower(body.code))):
        raise ApiError(409, "conflict", "A participant with this code exists already.")
    participant = Participant(
        code=body.code,
        sealed_name=encrypt_field(body.name),
        sealed_record_number=encrypt_field(body.record_number),
        time_zone=body.time_zone,
        synthetic=body.synthetic,
    )
    db.add(participant)
    db.flush()
    for name in body.care_team:
        account_id = _add_member(db, principal, participant.id, name)
        record_event(db, principal.actor, Action.CARE_TEAM_ADD, participant.id, account_id)
    get_audit_scope(db).participant_id = participant.id
    enqueue_job(db, Task.GENERATE_KEY, priority=Priority.FIRST, participant_id=participant.id)
    return ParticipantOut.from_row(participant)


def update_participant(
    db: Session, principal: Principal, participant_id: UUID, body: ParticipantChange
) -> ParticipantOut:
    """Apply the fields that body sets."""
    participant = get_visible_participant(db, principal, participant_id)
    if "name" in body.model_fields_set:
        participant.sealed_name = encrypt_field(body.name)
    if "record_number" in body.model_fields_set:
        participant.sealed_record_number = encrypt_field(body.record_number)
    if "time_zone" in body.model_fields_set:
        participant.time_zone = body.time_zone
        enqueue_job(db, Task.SCORE_MOOD, participant_id=participant.id)
    return ParticipantOut.from_row(participant)


def list_care_team(db: Session, principal: Principal, participant_id: UUID, pager: Pager) -> Page[AccountOut]:
    """Return a page of the participant's care team, by name."""
    get_visible_participant(db, principal, participant_id)
    query = select(Account).join(CareTeamMember).where(CareTeamMember.participant_id == participant_id)
    return pager.fetch_page(db, query, [Account.name], AccountOut.model_validate)


def list_team_candidates(db: Session, principal: Principal) -> list[Account]:
    """Return the accounts that the principal could add to a care team."""
    query = select(Account).where(Account.disabled_at.is_(None), Account.id != principal.account.id)
    return [account for account in db.scalars(query.order_by(Account.name)) if CARE_TEAM_ROLES & set(account.roles)]


def has_clinician(db: Session, participant_id: UUID) -> bool:
    """Return whether the participant's care team has an active clinician."""
    return bool(db.scalar(select(has_active_clinician(participant_id))))


def add_to_care_team(db: Session, principal: Principal, participant_id: UUID, account_name: str) -> None:
    """Add another clinician's or assessor's account to the care team."""
    get_visible_participant(db, principal, participant_id)
    get_audit_scope(db).object_id = _add_member(db, principal, participant_id, account_name)


def _add_member(db: Session, principal: Principal, participant_id: UUID, account_name: str) -> UUID:
    account = get_enabled_account(db, account_name)
    if account.id == principal.account.id:
        raise ApiError(403, "forbidden", "You cannot add yourself to a care team. Ask another coordinator.")
    if not CARE_TEAM_ROLES.intersection(account.roles):
        raise ApiError(422, "invalid", f"{account_name} has no role that belongs on a care team.")
    acquire_advisory_lock(db, "care team", participant_id)
    db.merge(CareTeamMember(participant_id=participant_id, account_id=account.id))
    notify_after_team_change(db, participant_id)
    return account.id


def remove_from_care_team(db: Session, principal: Principal, participant_id: UUID, account_name: str) -> None:
    """Remove an account from the care team. Raise ApiError 409 if it is the last clinician of an open alert."""
    get_visible_participant(db, principal, participant_id)
    account = find_account(db, account_name)
    if account is None:
        raise build_not_found_error("account")
    acquire_advisory_lock(db, "care team", participant_id)
    had_clinician = has_clinician(db, participant_id)
    db.execute(delete(CareTeamMember).filter_by(participant_id=participant_id, account_id=account.id))
    record_revocation(db, "care team", account.id, participant_id)
    get_audit_scope(db).object_id = account.id
    open_alerts = select(Alert.id).where(Alert.participant_id == participant_id, IS_OPEN)
    if had_clinician and not has_clinician(db, participant_id) and db.scalar(open_alerts):
        raise ApiError(409, "conflict", "No clinician would see this participant's open alert. Add another first.")
    notify_after_team_change(db, participant_id)


def count_without_clinician(db: Session, principal: Principal) -> int:
    """Return how many visible participants have no active clinician on their care team."""
    query = select(func.count()).select_from(Participant)
    return db.execute(query.where(principal.visible_participants, ~has_active_clinician(Participant.id))).scalar_one()
