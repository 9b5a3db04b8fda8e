"""Parses FHIR search parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Request

from moodline.infra.web.errors import ApiError
from moodline_records.auth.policy import parse_uuid
from moodline_records.fhir.resources import SEARCH_PARAMETERS, get_base_url
from moodline_records.web.pagination import Pager

MAX_PAGE_SIZE = 1000
SOURCES = {"Observation": ("hamd", "ymrs", "speech"), "RiskAssessment": ("risk",)}
"""For each resource type, the prefixes of its ids, which name the row that a resource is built from."""


@dataclass(frozen=True)
class Search:
    """The criteria of a search for Observations or RiskAssessments."""

    sources: Sequence[str]
    patients: Sequence[Sequence[UUID]] = ()
    """A match's patient is in every one of these lists."""
    dates: Sequence[str] = ()
    id: UUID | None = None


def _parse_pagination(
    count: Annotated[int, Query(alias="_count", ge=1)] = 100,
    cursor: Annotated[str | None, Query(alias="_cursor", max_length=2000)] = None,
    sort: Annotated[str, Query(alias="_sort", pattern="^-?date$")] = "date",
) -> Pager:
    return Pager(min(count, MAX_PAGE_SIZE), cursor, "descending" if sort == "-date" else "ascending")


FhirPagination = Annotated[Pager, Depends(_parse_pagination)]


def parse_search_parameters(request: Request, resource_type: str) -> dict[str, list[str]]:
    """Return the values of each parameter. An unknown one is an error: a misspelt `patient` would match everyone."""
    supported = SEARCH_PARAMETERS[resource_type]
    parameters = {name.removesuffix(":Patient"): request.query_params.getlist(name) for name in request.query_params}
    unknown = set(parameters) - {*supported, "_count", "_cursor", "_format", "_sort"}
    if unknown:
        raise ApiError(
            400, "invalid", f"{resource_type} is searched by {', '.join(supported)}, and not by {min(unknown)}."
        )
    if not all(value.isprintable() for values in parameters.values() for value in values):
        raise ApiError(400, "invalid", "A parameter holds a control character.")
    return {name: parameters.get(name, []) for name in supported}


def parse_ids(references: str) -> list[UUID]:
    """Return the valid ids in a comma-separated list of ids or references."""
    ids = (parse_uuid(reference.rpartition("/")[2]) for reference in references.split(","))
    return [id for id in ids if id]


def parse_search(request: Request, resource_type: str) -> Search:
    """Return the criteria of a search for Observations or RiskAssessments."""
    parameters = parse_search_parameters(request, resource_type)
    sources = set(SOURCES[resource_type])
    for codes in parameters.get("code", ()):
        sources &= {code.removeprefix(f"{get_base_url()}/codes|") for code in codes.split(",")}
    patients = [parse_ids(references) for references in parameters["patient"] + parameters["subject"]]
    return Search(sorted(sources), patients, parameters["date"])
