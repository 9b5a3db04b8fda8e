"""The SQL statements of an upload. Each combines several steps, because round trips dominate a small upload's time.

Parameter names start with `the_`, since SQLAlchemy reserves a column's own name in an INSERT.
"""

from sqlalchemy import bindparam, exists, select
from sqlalchemy.dialects.postgresql import insert

from moodline.db.models import Device, Job, ParticipantKey, Recording, Task
from moodline.domain.consent import CONSENTS_TO_CALL
from moodline.infra.jobs.scheduling import build_job_values, get_fair_priority
from moodline.infra.storage import object_store

_parameters = {
    column.name: bindparam(f"the_{column.name}", type_=column.type)
    for column in Recording.__table__.columns
    if column.name not in ("reason", "message")
}

SELECT_DEVICE = (
    select(Device.id, Device.participant_id, ParticipantKey.recipient)
    .join(ParticipantKey, ParticipantKey.participant_id == Device.participant_id)
    .where(Device.token_digest == bindparam("digest"), Device.revoked_at.is_(None))
)

_consent = select(CONSENTS_TO_CALL.label("is_consented")).subquery()
LOOKUP = (
    select(Recording.id, Recording.participant_id, Recording.sha256, Recording.size, Recording.received_at)
    .add_columns(Recording.time_suspect, _consent)
    .select_from(_consent)
    .outerjoin(Recording, Recording.id == _parameters["id"])
)
"""Selects one row: whether consent covers the call, and the receipt of any recording that has its id."""

_reservation = insert(Job).values(object_store.build_reservation(_parameters["object_name"]))
LOOKUP_AND_RESERVE = LOOKUP.add_cte(_reservation.cte())

_keep_object = object_store.build_keep_statement(_parameters["object_name"]).cte()
_insert_recording = insert(Recording).values(_parameters).on_conflict_do_nothing().returning(Recording.id).cte()
_job_values = build_job_values(
    Task.PREPARE,
    priority=get_fair_priority(_parameters["participant_id"]),
    participant_id=_parameters["participant_id"],
    recording_id=_parameters["id"],
)
ACCEPT = select(CONSENTS_TO_CALL, exists(_keep_object.select()), exists(_insert_recording.select())).add_cte(
    insert(Job).values(_job_values).cte()
)
"""Selects whether consent covers the call, the object was still reserved, and the id was unused.

The caller must roll back unless all three are true.
"""
