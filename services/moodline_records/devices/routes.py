"""REST routes for devices."""

from uuid import UUID

from fastapi import APIRouter

from moodline_records.auth.policy import Database
from moodline_records.devices import service
from moodline_records.devices.permissions import CanCreateEnrolmentCode, CanListDevices, CanRevokeDevice
from moodline_records.devices.schemas import DeviceOut, EnrolmentCodeCreate, EnrolmentCodeOut
from moodline_records.web.pagination import Page, Pagination

router = APIRouter(prefix="/v1/participants/{participant_id}", tags=["devices"])


@router.post("/enrolment-codes", status_code=201)
def create_enrolment_code(
    participant_id: UUID, db: Database, principal: CanCreateEnrolmentCode, body: EnrolmentCodeCreate | None = None
) -> EnrolmentCodeOut:
    """Issue an enrolment code. The participant's earlier codes stop working."""
    return service.create_enrolment_code(db, principal, participant_id, body or EnrolmentCodeCreate())


@router.get("/devices")
def list_devices(participant_id: UUID, db: Database, principal: CanListDevices, pager: Pagination) -> Page[DeviceOut]:
    """List the participant's devices."""
    return service.list_devices(db, principal, participant_id, pager)


@router.delete("/devices/{id}", status_code=204)
def revoke_device(participant_id: UUID, id: UUID, db: Database, principal: CanRevokeDevice) -> None:
    """Revoke a device's token immediately. Its recordings are kept."""
    service.revoke_device(db, principal, participant_id, id)
