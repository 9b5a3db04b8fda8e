"""Response bodies for a participant's timeline."""

import datetime as dt
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from moodline.assessments.labels import Label, LabelRule
from moodline.audio.options import is_current_pipeline
from moodline.features.prosody_values import Prosody
from moodline.mood.history import CallKind
from moodline.mood.timeline import ScoreReason
from moodline_records.web.pagination import Page

UNCOUNTED_REASONS = (ScoreReason.EXCLUDED, ScoreReason.DUPLICATE, ScoreReason.POOR_CONDITIONS, ScoreReason.TIME_SUSPECT)
REASON_MESSAGES: dict[str, str] = {
    ScoreReason.PROCESSING: "The call is still being analysed.",
    ScoreReason.NO_BASELINE: (
        "A baseline is being built. It needs 30 s of speech, in 2 earlier calls rated well or 3 unrated ones."
    ),
    ScoreReason.POOR_CONDITIONS: (
        "The call is too noisy, too reverberant or too unlike the person's voice to be compared with their baseline."
    ),
    ScoreReason.DUPLICATE: "The same call was sent before, and counts once.",
    ScoreReason.EXCLUDED: "A clinician has excluded the call.",
    ScoreReason.TIME_SUSPECT: "The phone's clock was wrong, so the call cannot be placed in time.",
    ScoreReason.OTHER_MODEL: "The call could not be scored again, so its scores stay under an earlier model.",
}


class PairedAssessment(BaseModel):
    """The assessment whose interview a call is."""

    id: UUID
    date: dt.date
    hamd: int | None
    ymrs: int | None
    label: Label | None


class ProbabilityOut(BaseModel):
    """A mood model's probability, and the measures behind it."""

    value: float
    low: float = Field(description="Of a 90 % interval.")
    high: float
    moved: list[str]


class UsualRange(BaseModel):
    """The baseline's mean and standard deviation of one measure."""

    mean: float
    sd: float


class TimelineEntry(BaseModel):
    """One call, with its scores or the reason that it has none."""

    recording_id: UUID
    started_at: datetime = Field(description="In the participant's local time.")
    kind: CallKind
    device_id: UUID
    activation: float | None = None
    valence: float | None = None
    prosody: Prosody | None = None
    score: float | None = Field(None, description="The deviation from the baseline, in SDs. Positive is towards mania.")
    score_error: float | None = Field(None, description="Its standard error, from having only so much speech.")
    usual: dict[str, UsualRange] = Field(
        {}, description="The activation, valence and prosody that the baseline expected."
    )
    moved: list[str] = Field([], description="The measures behind the score, in words.")
    activation_z: float | None = Field(None, description="In SDs of the person's usual calls.")
    valence_z: float | None = None
    baseline: Literal["euthymic", "moving"] | None = None
    baseline_calls: int = 0
    probabilities: dict[Label, ProbabilityOut] | None = Field(
        None, description="Only from a mood model that is fit for use."
    )
    mood_model_id: UUID | None = None
    report: str | None = Field(None, description="How well that model was validated.")
    reason: str | None = Field(description="Why the call has no score against a baseline.")
    message: str | None
    assessment: PairedAssessment | None
    model_version: str | None = None
    pipeline_version: str | None = None
    label_rule: LabelRule | None = None

    @property
    def is_from_earlier_revision(self) -> bool:
        """Whether the call's scores predate an upgrade of the analysis."""
        return self.pipeline_version is not None and not is_current_pipeline(self.pipeline_version)

    @property
    def is_counted(self) -> bool:
        """Whether the call's activation and valence describe the participant at a known time."""
        return self.reason not in UNCOUNTED_REASONS


class TimelinePage(Page[TimelineEntry]):
    """A page of a timeline."""

    model_version: str = Field(
        description="The emotion model of these scores. A call that an upgrade could not analyse again names its own."
    )
    synthetic: bool
