"""The REST route for assessment imports."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request

from moodline.assessments.tables.visits import MAX_BYTES, ImportOptions, parse_column_choices
from moodline.infra.web.errors import BINARY_BODY, ApiError
from moodline.tabular.dates import DateOrder
from moodline_records.auth.policy import Database
from moodline_records.imports import service
from moodline_records.imports.permissions import CanImportAssessments
from moodline_records.imports.schemas import ImportReport

router = APIRouter(prefix="/v1/assessment-imports", tags=["assessments"])


@router.post("", openapi_extra=BINARY_BODY, max_body_size=MAX_BYTES)
def import_assessments(
    request: Request,
    db: Database,
    principal: CanImportAssessments,
    preview: Annotated[bool, Query(description="Only report what would be written.")] = False,
    column: Annotated[list[str] | None, Query(description="FIELD=COLUMN, where a name is not recognised.")] = None,
    date_order: DateOrder | None = None,
    skip_incomplete: Annotated[bool, Query(description="Leave out forms that REDCap marks incomplete.")] = False,
    sheet: Annotated[str | None, Query(description="Read only this sheet of a workbook.")] = None,
) -> ImportReport:
    """Import a CSV file, an Excel workbook or a REDCap export. All of it is written, or none."""
    options = ImportOptions(parse_column_choices(column or []), date_order, skip_incomplete, sheet)
    report = service.import_table(db, principal, anyio.from_thread.run(request.body), options, should_write=not preview)
    if report.problems and not preview:
        raise ApiError(422, "invalid", "\n".join(["Nothing was imported.", *report.problems]))
    return report
