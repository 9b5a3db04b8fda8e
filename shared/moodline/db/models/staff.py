"""Staff accounts, their credentials and the audit trail."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, Index, Text, false
from sqlalchemy.orm import Mapped, mapped_column

from moodline.db.models.base import AccountId, Base, Id, Now, ParticipantId, Serial


class Account(Base):
    """A member of staff."""

    __tablename__ = "accounts"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    roles: Mapped[list[str]] = mapped_column(ARRAY(Text))
    created_at: Mapped[Now]
    disabled_at: Mapped[datetime | None]
    activated_at: Mapped[datetime | None]
    """When its owner first signed in, since it was created or last reset."""
    email: Mapped[str | None]
    is_demo: Mapped[bool] = mapped_column(server_default=false())
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    sealed_totp_secret: Mapped[str | None]
    totp_step: Mapped[int | None]
    """The time step of the last code that was accepted, so that no code works twice."""
    recovery_digests: Mapped[list[str] | None] = mapped_column(ARRAY(Text))


class Invitation(Base):
    """The digest of a single-use link that sets an account's credentials."""

    __tablename__ = "invitations"

    digest: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[AccountId]
    expires_at: Mapped[datetime]


class SignIn(Base):
    """A browser session."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[AccountId]
    used_at: Mapped[Now]
    expires_at: Mapped[datetime]


class AttemptCounter(Base):
    """A rate limit's counter."""

    __tablename__ = "attempts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    until: Mapped[datetime] = mapped_column(index=True)


class EmergencyAccess(Base):
    """A clinician's temporary access to a participant outside their care teams."""

    __tablename__ = "emergency_accesses"

    id: Mapped[Id]
    participant_id: Mapped[UUID] = mapped_column(index=True)
    """No foreign key: an access that nobody has reviewed outlives the participant's erasure."""
    account_id: Mapped[AccountId]
    sealed_reason: Mapped[str | None]
    """Null after that erasure."""
    opened_at: Mapped[Now]
    expires_at: Mapped[datetime]
    reviewed_at: Mapped[datetime | None]


class ApiToken(Base):
    """The digest of a bearer token, with the roles that it is limited to."""

    __tablename__ = "api_tokens"

    id: Mapped[Id]
    account_id: Mapped[AccountId]
    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str]
    roles: Mapped[list[str]] = mapped_column(ARRAY(Text))
    created_at: Mapped[Now]
    expires_at: Mapped[datetime]


class CareTeamMember(Base):
    """An account's membership of a participant's care team."""

    __tablename__ = "care_team_members"

    participant_id: Mapped[ParticipantId] = mapped_column(primary_key=True)
    account_id: Mapped[AccountId] = mapped_column(primary_key=True, index=True)


class AuditEvent(Base):
    """An audited action. It holds only ids and has no foreign keys, so it outlives the rows that it names."""

    __tablename__ = "audit_events"
    __table_args__ = (Index(None, "participant_id", "id"),)

    id: Mapped[Serial] = mapped_column(autoincrement=False)
    at: Mapped[Now]
    action: Mapped[str]
    outcome: Mapped[str]
    account_id: Mapped[UUID | None]
    device_id: Mapped[UUID | None]
    participant_id: Mapped[UUID | None]
    object_id: Mapped[str | None]
    client: Mapped[str | None]
    mac: Mapped[str]
