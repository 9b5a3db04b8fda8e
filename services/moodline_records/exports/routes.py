"""REST routes for exports."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from moodline_records.auth.policy import Database
from moodline_records.exports import service
from moodline_records.exports.formats import FORMATS
from moodline_records.exports.permissions import CanExport
from moodline_records.exports.schemas import ExportList

router = APIRouter(prefix=service.EXPORTS_PATH, tags=["exports"])


@router.get("")
def list_exports(db: Database, principal: CanExport) -> ExportList:
    """List the files, which cover the participants who consent to research."""
    return service.list_exports(db)


@router.get(
    "/{table}.{format}",
    name="export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for _, media_type in FORMATS.values()}}},
)
def export_table(
    table: Literal["assessments", "features", "scores", "dictionary"],
    format: Literal["csv", "parquet"],
    db: Database,
    principal: CanExport,
) -> StreamingResponse:
    """Download a table. It is pseudonymised, which is not anonymous. `dictionary` explains every column."""
    chunks, media_type = service.export_table(db, table, format)
    headers = {"Content-Disposition": f'attachment; filename="{table}.{format}"'}
    return StreamingResponse(chunks, headers=headers, media_type=media_type)
