"""The ingest service's request and response bodies."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    model_validator,
)

from moodline.infra.web.errors import Line, StrictModel
from moodline.mood.history import CallKind


def _check_year(value: datetime) -> datetime:
    if not 1900 <= value.year <= 9000:
        raise ValueError("the year is outside 1900 to 9000")
    return value


def _require_time_text(value: object) -> object:
    if not isinstance(value, datetime) and ":" not in str(value):
        raise ValueError("give the date, time and UTC offset, as in 2026-03-01T14:30:00-05:00")
    return value


DeviceTime = Annotated[AwareDatetime, BeforeValidator(_require_time_text), AfterValidator(_check_year)]
Sha256 = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[0-9a-fA-F]{64}$")]


class EnrolmentRequest(StrictModel):
    """An enrolment code, and what the device records."""

    code: Line
    model: Line = Field(description="The device's make and model. Recording quality is reported by model.")
    captures: Literal["participant", "channel", "mixed"] = Field(
        description="The participant alone; the participant on one channel; or both sides mixed, which is refused."
    )
    channel: int | None = Field(None, ge=0, le=7, description="The participant's channel, counted from 0.")

    @model_validator(mode="after")
    def _validate_channel(self) -> Self:
        if self.captures != "mixed" and (self.captures == "channel") != (self.channel is not None):
            raise ValueError('give channel if, and only if, captures is "channel"')
        return self


class Enrolment(BaseModel):
    """A device's credentials."""

    device_id: UUID
    token: str = Field(description="Shown once.")
    recipient: str = Field(description="The age recipient to encrypt every recording to.")


class UploadMetadata(BaseModel):
    """What the device declares about a recording."""

    id: UUID
    started_at: DeviceTime
    kind: CallKind
    sha256: Sha256
    recipient: Line
    clock_error_s: float | None = None


def compute_clock_error_s(device_time: datetime | None) -> float | None:
    """Return the seconds by which device_time is ahead of the server's clock, or None if it is None."""
    return None if device_time is None else round((device_time - datetime.now(UTC)).total_seconds(), 1)


class RecordingHeaders(BaseModel):
    """The headers of a single-request upload."""

    moodline_started_at: DeviceTime = Field(description="When the call began, with the device's UTC offset.")
    moodline_kind: CallKind
    moodline_sha256: Sha256 = Field(description="Of the age file, in hexadecimal.")
    moodline_recipient: Line = Field(description="The age recipient that the file was encrypted to.")
    moodline_sent_at: DeviceTime | None = Field(None, description="The device's current time.")

    def to_metadata(self, id: UUID) -> UploadMetadata:
        """Return the metadata of the recording with this id."""
        values = {name.removeprefix("moodline_"): value for name, value in self}
        return UploadMetadata(id=id, clock_error_s=compute_clock_error_s(values.pop("sent_at")), **values)


class TusMetadata(UploadMetadata):
    """The decoded Upload-Metadata header of a tus upload."""

    sent_at: DeviceTime | None = None

    def to_metadata(self) -> UploadMetadata:
        """Return the metadata with sent_at converted to a clock error."""
        values = self.model_dump(exclude={"sent_at", "clock_error_s"})
        return UploadMetadata(**values, clock_error_s=compute_clock_error_s(self.sent_at))


class Receipt(BaseModel):
    """Proof that the recording is stored durably. The device may delete its copy."""

    id: UUID
    sha256: str
    size: int
    received_at: datetime
    time_suspect: bool = Field(description="The start time is implausible, so the call enters no baseline.")


class Heartbeat(StrictModel):
    """A device's clock and queue length."""

    sent_at: DeviceTime | None = None
    queued_recordings: int | None = Field(None, ge=0, le=1_000_000)


class HeartbeatReply(BaseModel):
    """What a device needs in order to keep recording."""

    server_time: datetime
    recipient: str
    consented_kinds: list[CallKind] = Field(description="The kinds of call that the device may record.")
