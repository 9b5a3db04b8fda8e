"""Request and response bodies for recordings."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from moodline.audio.status import Status
from moodline.db.models import Recording, RecordingState
from moodline.emotion.segments import Segment, Spread
from moodline.features.prosody_values import Conditions, Prosody
from moodline.infra.web.errors import StrictModel
from moodline.mood.history import CallKind
from moodline_records.web.pagination import ResponseModel


class RecordingChange(StrictModel):
    """Corrections to a recording. An omitted field is unchanged."""

    kind: CallKind | None = None
    excluded: bool | None = Field(None, description="Leaves the call out of every baseline, score and alert.")


class RecordingOut(ResponseModel):
    """A recording."""

    id: UUID
    device_id: UUID
    kind: CallKind
    started_at: datetime = Field(description="With the phone's UTC offset.")
    received_at: datetime
    clock_error_s: float | None = Field(description="How far the phone's clock was ahead.")
    time_suspect: bool
    excluded: bool
    sha256: str
    size: int
    state: RecordingState
    reason: str | None = Field(description="Why the state is `unscored` or `failed`.")
    message: str | None

    @classmethod
    def from_row(cls, row: Recording) -> RecordingOut:
        """Return the response for row, with its start at the device's UTC offset."""
        return cls.model_validate(row).model_copy(update={"started_at": row.get_local_start(None)})


class AnalysisOut(ResponseModel):
    """A recording's analysis, with the keys and values of `moodline analyze --json`."""

    status: Status
    message: str | None
    duration_s: float | None
    channels: int | None
    channel: int | None
    clipped_share: float | None
    rms: float | None
    snr_db: float | None
    speech: list[list[float]]
    segments: list[Segment] = Field([])
    activation: float | None = None
    valence: float | None = None
    profile: dict[str, Spread] | None = None
    prosody: Prosody = Prosody()
    conditions: Conditions = Conditions()
    rhythm: dict[str, float] | None
    pipeline_version: str
    model_version: str | None = None
