"""The time zone in which a participant's dates are shown."""

from collections.abc import Collection
from datetime import timedelta, timezone, tzinfo
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from moodline.db.models import Participant, Recording


def load_time_zones(db: Session, participant_ids: Collection[UUID]) -> dict[UUID, tzinfo]:
    """Return each participant's time zone; without one, the UTC offset of their last recording, or else UTC."""
    offsets = select(Recording.utc_offset_s).where(Recording.participant_id == Participant.id, ~Recording.time_suspect)
    last_offset = offsets.order_by(Recording.started_at.desc()).limit(1).scalar_subquery()
    rows = db.execute(
        select(Participant.id, Participant.time_zone, last_offset).where(Participant.id.in_(participant_ids))
    )
    return {
        participant_id: ZoneInfo(name) if name else timezone(timedelta(seconds=offset_s or 0))
        for participant_id, name, offset_s in rows
    }
