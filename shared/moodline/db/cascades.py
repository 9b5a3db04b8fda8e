"""Which tables hold rows that belong to a participant."""

from sqlalchemy import Table

from moodline.db.models import Base

OWNER_COLUMNS = ("participant_id", "recording_id", "device_id")


def list_participant_tables() -> list[Table]:
    """Return the tables whose rows are deleted with their participant, by cascade."""
    tables = [Base.metadata.tables["participants"]]
    for table in Base.metadata.sorted_tables:
        if any(key.ondelete == "CASCADE" and key.column.table in tables for key in table.foreign_keys):
            tables.append(table)
    return tables[1:]
