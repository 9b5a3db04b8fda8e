"""Read-only FHIR R4. It is described at /fhir/metadata, and so is left out of OpenAPI."""

from urllib.parse import urlencode
from uuid import UUID

from fastapi import APIRouter, Request, Response

from moodline_records.auth.policy import Database
from moodline_records.fhir import resources, service
from moodline_records.fhir.permissions import CanReadFhir
from moodline_records.fhir.resources import FhirResponse, Resource
from moodline_records.fhir.schemas import FhirPagination, parse_search, parse_search_parameters
from moodline_records.participants import service as participants_service
from moodline_records.web.pagination import Page

router = APIRouter(prefix="/fhir", include_in_schema=False)


def _build_bundle_response(request: Request, resource_type: str, page: Page[Resource]) -> Response:
    url = f"{resources.get_base_url()}/{resource_type}"
    parameters = request.query_params.multi_items()
    next_parameters = [*((name, value) for name, value in parameters if name != "_cursor"), ("_cursor", page.next)]
    links = {"self": f"{url}?{urlencode(parameters)}", "next": page.next and f"{url}?{urlencode(next_parameters)}"}
    return FhirResponse(resources.build_bundle(page.items, links))


@router.get("/metadata")
def get_capabilities() -> Response:
    """Return the CapabilityStatement."""
    return FhirResponse(resources.build_capability_statement())


@router.get("/Patient/{participant_id}")
def read_patient(participant_id: UUID, db: Database, principal: CanReadFhir) -> Response:
    """Return a Patient."""
    return FhirResponse(resources.build_patient(participants_service.get_participant(db, principal, participant_id)))


@router.get("/Patient")
def search_patients(request: Request, db: Database, principal: CanReadFhir, pager: FhirPagination) -> Response:
    """Search Patients."""
    page = service.find_patients(db, principal, parse_search_parameters(request, "Patient"), pager)
    return _build_bundle_response(request, "Patient", page)


@router.get("/Observation")
def search_observations(request: Request, db: Database, principal: CanReadFhir, pager: FhirPagination) -> Response:
    """Search Observations."""
    page = service.find_resources(db, principal, parse_search(request, "Observation"), pager)
    return _build_bundle_response(request, "Observation", page)


@router.get("/Observation/{name}")
def read_observation(name: str, db: Database, principal: CanReadFhir) -> Response:
    """Return an Observation."""
    return FhirResponse(service.get_resource(db, principal, "Observation", name))


@router.get("/RiskAssessment")
def search_risk_assessments(request: Request, db: Database, principal: CanReadFhir, pager: FhirPagination) -> Response:
    """Search RiskAssessments."""
    page = service.find_resources(db, principal, parse_search(request, "RiskAssessment"), pager)
    return _build_bundle_response(request, "RiskAssessment", page)


@router.get("/RiskAssessment/{name}")
def read_risk_assessment(name: str, db: Database, principal: CanReadFhir) -> Response:
    """Return a RiskAssessment."""
    return FhirResponse(service.get_resource(db, principal, "RiskAssessment", name))
