"""The page that previews and imports a table of assessments."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from starlette.formparsers import MultiPartParser

from moodline.assessments.tables.visits import MAX_BYTES, ImportOptions, parse_column_choices
from moodline.tabular.dates import DateOrder
from moodline_records.auth.policy import Database
from moodline_records.imports import service
from moodline_records.imports.permissions import CanImportAssessments, CanViewImportPage
from moodline_records.web.rendering import FormText, render_page

router = APIRouter(prefix="/import", include_in_schema=False)
MultiPartParser.spool_max_size = 2 * MAX_BYTES  # a table holds notes, which must not be spooled to disk


@router.get("")
def show_form(request: Request, principal: CanViewImportPage) -> Response:
    """Show the upload form."""
    return render_page(request, "import")


@router.post("", max_body_size=2 * MAX_BYTES)
def submit_table(
    request: Request,
    db: Database,
    principal: CanImportAssessments,
    file: UploadFile,
    column: Annotated[list[str] | None, Form()] = None,
    date_order: Annotated[DateOrder | None, Form()] = None,
    skip_incomplete: Annotated[bool, Form()] = False,
    sheet: FormText = "",
    previewed: FormText = "",
) -> Response:
    """Preview a table, or import it if `previewed` is the digest of this same file and these options."""
    content = file.file.read()
    columns = parse_column_choices([choice for choice in column or () if choice])
    options = ImportOptions(columns, date_order, skip_incomplete, sheet or None)
    digest = hashlib.sha256(repr(options).encode() + content).hexdigest()
    report = service.import_table(db, principal, content, options, should_write=previewed == digest)
    return render_page(request, "import", report=report, options=options, digest=digest)
