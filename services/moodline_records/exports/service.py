"""Exports the data of participants who consent to research."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from moodline_records.auth.audit_scope import get_audit_scope
from moodline_records.exports.formats import FORMATS
from moodline_records.exports.schemas import ExportList
from moodline_records.exports.tables import DICTIONARY, TABLES, build_dictionary_rows, list_research_participants

EXPORTS_PATH = "/v1/exports"


def list_exports(db: Session) -> ExportList:
    """Return the path of every table in every format."""
    files = [f"{EXPORTS_PATH}/{table}.{file_format}" for table in (*TABLES, "dictionary") for file_format in FORMATS]
    return ExportList(participants=len(list_research_participants(db)), files=files)


def export_table(db: Session, table: str, file_format: str) -> tuple[Iterator[bytes], str]:
    """Return the file's chunks and its media type. The chunks are read in their own transactions, not in db."""
    encode_rows, media_type = FORMATS[file_format]
    scope = get_audit_scope(db)
    scope.object_id = table
    if table == "dictionary":
        return encode_rows(DICTIONARY, build_dictionary_rows()), media_type
    participant_ids = list_research_participants(db)
    scope.add_participants(participant_ids)
    return encode_rows(TABLES[table].columns, TABLES[table].iterate_rows(participant_ids)), media_type
