"""The enrolment page: a participant's devices, consent and care team."""

from datetime import date
from typing import Annotated
from uuid import UUID

import segno
from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from moodline.db.models import Scope
from moodline.infra.crypto.tokens import build_enrolment_link
from moodline.infra.web.errors import Line
from moodline_records.auth.policy import Database
from moodline_records.auth.principal import Principal
from moodline_records.consent import service as consent_service
from moodline_records.consent.permissions import CanGrantConsent, CanWithdrawConsent
from moodline_records.devices import service
from moodline_records.devices.permissions import CanCreateEnrolmentCode, CanRevokeDevice, CanViewEnrolmentPage
from moodline_records.devices.schemas import EnrolmentCodeCreate
from moodline_records.participants import service as participants_service
from moodline_records.participants.permissions import CanAddToCareTeam, CanRemoveFromCareTeam
from moodline_records.recordings import service as recordings_service
from moodline_records.web.pagination import Pager
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/participants/{participant_id}", include_in_schema=False)
AccountName = Annotated[Line, Form()]


def _load_device_context(db: Session, principal: Principal, participant_id: UUID) -> dict[str, object]:
    return {
        "participant": participants_service.get_participant(db, principal, participant_id),
        "devices": service.list_devices(db, principal, participant_id, Pager(order="descending")).items,
        "uploads": recordings_service.list_recordings(
            db, principal, participant_id, Pager(5, order="descending")
        ).items,
    }


def _render_enrolment(
    request: Request, db: Session, principal: Principal, participant_id: UUID, **context: object
) -> Response:
    periods = consent_service.list_consents(db, principal, participant_id, Pager(1000)).items
    team = participants_service.list_care_team(db, principal, participant_id, Pager(1000)).items
    member_ids = {member.id for member in team}
    candidates = participants_service.list_team_candidates(db, principal)
    return render_page(
        request,
        "enrolment",
        consents=dict.fromkeys(Scope) | {period.scope: period for period in periods},
        team=team,
        has_clinician=participants_service.has_clinician(db, participant_id),
        colleagues=[account for account in candidates if account.id not in member_ids],
        **_load_device_context(db, principal, participant_id),
        **context,
    )


def _redirect_to_section(participant_id: UUID, section: str) -> Response:
    return redirect_to(f"/participants/{participant_id}/enrolment#{section}")


@router.get("/enrolment")
def show_enrolment(participant_id: UUID, request: Request, db: Database, principal: CanViewEnrolmentPage) -> Response:
    """Show the enrolment page."""
    return _render_enrolment(request, db, principal, participant_id)


@router.get("/enrolment/phones")
def show_enrolment_devices(
    participant_id: UUID, request: Request, db: Database, principal: CanViewEnrolmentPage
) -> Response:
    """Return the fragment that the page polls while it shows a code."""
    return render_page(request, "enrolment_devices", **_load_device_context(db, principal, participant_id))


@router.post("/enrolment")
def show_code(participant_id: UUID, request: Request, db: Database, principal: CanCreateEnrolmentCode) -> Response:
    """Issue an enrolment code, and show it as a QR code."""
    issued = service.create_enrolment_code(db, principal, participant_id, EnrolmentCodeCreate())
    qr = segno.make(build_enrolment_link(issued.ingest_url, issued.code)).svg_data_uri(scale=6, light="white")
    return _render_enrolment(request, db, principal, participant_id, issued=issued, qr=qr)


@router.post("/enrolment/phones/{id}/revoke")
def submit_revocation(participant_id: UUID, id: UUID, db: Database, principal: CanRevokeDevice) -> Response:
    """Revoke a device."""
    service.revoke_device(db, principal, participant_id, id)
    return _redirect_to_section(participant_id, "phones")


@router.post("/enrolment/consents/{scope}/grant")
def submit_consent(
    participant_id: UUID,
    scope: Scope,
    db: Database,
    principal: CanGrantConsent,
    effective_from: Annotated[date | None, Form()] = None,
) -> Response:
    """Record consent, or correct its date."""
    consent_service.grant_consent(db, principal, participant_id, scope, effective_from)
    return _redirect_to_section(participant_id, "consent")


@router.post("/enrolment/consents/{scope}/withdraw")
def submit_withdrawal(participant_id: UUID, scope: Scope, db: Database, principal: CanWithdrawConsent) -> Response:
    """Withdraw consent."""
    consent_service.withdraw_consent(db, principal, participant_id, scope)
    return _redirect_to_section(participant_id, "consent")


@router.post("/enrolment/care-team/add")
def add_colleague(participant_id: UUID, member: AccountName, db: Database, principal: CanAddToCareTeam) -> Response:
    """Add an account to the care team."""
    participants_service.add_to_care_team(db, principal, participant_id, member)
    return _redirect_to_section(participant_id, "team")


@router.post("/enrolment/care-team/remove")
def remove_colleague(
    participant_id: UUID, member: AccountName, db: Database, principal: CanRemoveFromCareTeam
) -> Response:
    """Remove an account from the care team."""
    participants_service.remove_from_care_team(db, principal, participant_id, member)
    return _redirect_to_section(participant_id, "team")
