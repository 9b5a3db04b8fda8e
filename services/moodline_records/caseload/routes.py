"""The REST route for the caseload."""

from typing import Annotated

from fastapi import APIRouter, Depends

from moodline_records.auth.policy import Database
from moodline_records.caseload import service
from moodline_records.caseload.permissions import CanReadCaseload
from moodline_records.caseload.schemas import Caseload, CaseloadQuery

router = APIRouter(prefix="/v1/caseload", tags=["caseload"])


@router.get("")
def get_caseload(db: Database, principal: CanReadCaseload, query: Annotated[CaseloadQuery, Depends()]) -> Caseload:
    """List the caller's participants, those who need attention first."""
    return service.list_caseload(db, principal, query)
