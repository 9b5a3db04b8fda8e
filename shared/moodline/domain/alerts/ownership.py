"""Who is responsible for an alert.

The clinicians of the participant's care team own it. The on-call group owns it too once it has escalated, or while the
team has no active clinician. If nobody is on call either, every clinician owns it.
"""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ColumnElement, and_, any_, exists, func, literal, or_, select
from sqlalchemy.orm import Session, aliased

from moodline.db.models import Account, Alert, AlertStatus, CareTeamMember
from moodline.db.models.base import IdExpression
from moodline.domain.roles import Role

IS_OPEN = and_(Alert.status == AlertStatus.OPEN, ~Alert.shadow)


def has_active_role(role: Role, account: type[Account] = Account) -> ColumnElement[bool]:
    """Return the condition that account holds role, has been signed in to, and is not disabled."""
    return and_(
        literal(role.value) == any_(account.roles), account.activated_at.is_not(None), account.disabled_at.is_(None)
    )


def has_active_clinician(participant_id: IdExpression) -> ColumnElement[bool]:
    """Return the condition that the care team of participant_id, a value or a column, has an active clinician."""
    account = aliased(Account)
    member = aliased(CareTeamMember)
    condition = exists(account.id).where(
        member.participant_id == participant_id,
        member.account_id == account.id,
        has_active_role(Role.CLINICIAN, account),
    )
    return condition.correlate_except(account, member)


def has_on_call_group() -> ColumnElement[bool]:
    """Return the condition that at least one active account is on call."""
    account = aliased(Account)
    return exists(account.id).where(has_active_role(Role.ON_CALL, account))


def is_on_care_team(account_id: IdExpression) -> ColumnElement[bool]:
    """Return the condition that account_id, a value or a column, is on the care team of Alert's participant."""
    condition = exists().where(
        CareTeamMember.participant_id == Alert.participant_id, CareTeamMember.account_id == account_id
    )
    return condition.correlate_except(CareTeamMember)


def _is_backup_owner(is_clinician: ColumnElement[bool], is_on_call: ColumnElement[bool]) -> ColumnElement[bool]:
    lacks_clinician = ~has_active_clinician(Alert.participant_id)
    return or_(
        and_(is_on_call, or_(lacks_clinician, Alert.escalated_at.is_not(None))),
        and_(is_clinician, lacks_clinician, ~has_on_call_group()),
    )


def is_backup_owner(roles: Collection[str]) -> ColumnElement[bool]:
    """Return the condition that a caller with roles owns Alert without being on its care team."""
    return _is_backup_owner(literal(Role.CLINICIAN in roles), literal(Role.ON_CALL in roles))


def count_urgent_alerts(db: Session, account_id: UUID, roles: Collection[str]) -> int:
    """Return the number of open urgent alerts that the account owns through roles."""
    if not {Role.CLINICIAN, Role.ON_CALL}.intersection(roles):
        return 0
    is_team_owner = and_(literal(Role.CLINICIAN in roles), is_on_care_team(account_id))
    query = select(func.count()).select_from(Alert).where(IS_OPEN, Alert.urgent, is_team_owner | is_backup_owner(roles))
    return db.execute(query).scalar_one()


def is_owner() -> ColumnElement[bool]:
    """Return the condition that Account owns Alert."""
    is_clinician = has_active_role(Role.CLINICIAN)
    return or_(
        and_(is_clinician, is_on_care_team(Account.id)),
        _is_backup_owner(is_clinician, has_active_role(Role.ON_CALL)),
    )


def find_owner_addresses(db: Session, alert_id: UUID) -> dict[UUID, str]:
    """Return the email address of each owner of the alert that has one, by account id."""
    query = select(Account.id, Account.email).join(Alert, is_owner()).where(Alert.id == alert_id)
    return {account_id: address for account_id, address in db.execute(query) if address}
