"""Request and response bodies for annotation."""

from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from moodline.db.models import AssignmentPurpose, TrainingState, Verdict, WithholdingReason
from moodline.emotion.ratings import MAX_RATINGS, MIN_RATINGS
from moodline.emotion.training.registry import SystemName
from moodline.infra.web.errors import Line, StrictModel
from moodline_records.web.pagination import ResponseModel

Seed = Annotated[int, Field(ge=0, le=1_000_000)]
Level = Annotated[int, Field(ge=1, le=9, strict=True)]


class SelectionCreate(StrictModel):
    """The settings of a clip selection."""

    seed: Seed = 0
    personal_clips: int = Field(1200, ge=0, le=100_000, description="For each participant, counting earlier ones.")
    ratings_a_clip: int = Field(3, ge=MIN_RATINGS, le=MAX_RATINGS)


class SelectionOut(BaseModel):
    """The number of participants whose clips are being selected."""

    participants: int


class AssignmentOut(ResponseModel):
    """An assignment. It tells the listener nothing about the speaker."""

    id: UUID
    purpose: AssignmentPurpose


class AssignmentQueue(BaseModel):
    """A listener's next assignments, and how many they have finished."""

    items: list[AssignmentOut] = Field(description="This clip, and the next. Empty when none is left.")
    done: int


class AssignmentAnswer(StrictModel):
    """A verdict for an inspection, both levels for a rating, and nothing for a warm-up."""

    verdict: Verdict | None = Field(None, description="Anyone may say `identifying`.")
    activation: Level | None = None
    valence: Level | None = None

    @model_validator(mode="after")
    def _validate_dimensions(self) -> Self:
        if (self.activation is None) != (self.valence is None):
            raise ValueError("give both activation and valence")
        return self


class TrainingCreate(StrictModel):
    """A request to train an emotion model, or to compare a registered one."""

    system: SystemName = "adapted"
    seed: Seed = 0
    epochs: int | None = Field(None, ge=1, le=1000)
    grid: list[Line] = Field([], max_length=50)
    model_version: Line | None = Field(None, description="Train nothing, and only compare this registered model.")


class TrainingOut(ResponseModel):
    """A training and its result."""

    id: UUID
    requested_at: datetime
    request: TrainingCreate
    state: TrainingState
    message: str | None
    model_version: str | None
    comparison: dict[str, Any] | None = Field(description="`model` and `active`, on speakers whom neither has heard.")


class RaterSummary(BaseModel):
    """One rater's number of ratings, and their mean and correlation on each dimension."""

    name: str
    ratings: int
    means: dict[str, float]
    correlations: dict[str, float | None] = Field(description="With the mean of the others who rated the same clips.")


class AnnotationProgress(BaseModel):
    """The counts of clips at each step, and the raters' agreement."""

    consenting: int
    busy: bool = Field(description="The workers are still selecting or releasing.")
    selected: int
    withheld: dict[WithholdingReason, int]
    to_inspect: int
    verdicts: dict[Verdict, int]
    usable: int = Field(description="With two ratings or more.")
    usable_speakers: int
    complete: int = Field(description="With all the ratings that were requested.")
    spread: list[list[int]] = Field(
        description="Counts of ratings: a row for each activation, a column for each valence."
    )
    agreement: dict[str, float | None] = Field(description="Krippendorff's alpha for intervals.")
    raters: list[RaterSummary]
