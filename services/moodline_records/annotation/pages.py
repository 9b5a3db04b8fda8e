"""The pages for overseeing annotation, and for inspecting and rating clips."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from moodline.db.models import AssignmentPurpose, TrainingState, Verdict
from moodline.emotion.ratings import MAX_RATINGS, MIN_RATINGS
from moodline.emotion.training.registry import SystemName
from moodline.infra.web.errors import Line
from moodline_records.annotation import service
from moodline_records.annotation.permissions import CanInspectClips, CanRateClips, CanReadAnnotation, CanSelectClips
from moodline_records.annotation.progress import summarize_progress
from moodline_records.annotation.schemas import SelectionCreate, TrainingCreate
from moodline_records.auth.policy import Database
from moodline_records.models.permissions import CanTrainModel
from moodline_records.web.pagination import Pager
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(include_in_schema=False)
VERDICT_LABELS = {
    Verdict.ACCEPTED: "Accepted",
    Verdict.NOISE: "Noise outweighs the speech",
    Verdict.LITTLE_SPEECH: "Under 2 s of speech",
    Verdict.OFF_PHONE: "Not speaking into the phone",
    Verdict.EMOTION_CHANGES: "The emotion changes",
    Verdict.IDENTIFYING: "It identifies someone",
}


@router.get("/annotation")
def show_progress(request: Request, db: Database, principal: CanReadAnnotation) -> Response:
    """Show annotation progress and the latest trainings."""
    trainings = service.list_trainings(db, Pager(20, order="descending")).items
    is_training = any(training.state is TrainingState.TRAINING for training in trainings)
    return render_page(
        request,
        "annotation",
        progress=summarize_progress(db),
        trainings=trainings,
        is_training=is_training,
        verdicts=VERDICT_LABELS,
    )


@router.post("/annotation/select")
def select_clips(
    db: Database,
    principal: CanSelectClips,
    seed: Annotated[int, Form(ge=0, le=1_000_000)],
    personal_clips: Annotated[int, Form(ge=0, le=100_000)],
    ratings_a_clip: Annotated[int, Form(ge=MIN_RATINGS, le=MAX_RATINGS)],
) -> Response:
    """Start a clip selection."""
    service.select_clips(db, SelectionCreate(seed=seed, personal_clips=personal_clips, ratings_a_clip=ratings_a_clip))
    return redirect_to(f"/annotation?{seed=}&{personal_clips=}&{ratings_a_clip=}")


@router.post("/annotation/train")
def start_training(
    db: Database,
    principal: CanTrainModel,
    system: Annotated[SystemName, Form()] = "adapted",
    model_version: Annotated[Line | None, Form()] = None,
) -> Response:
    """Start a training, or the comparison of model_version."""
    service.start_training(db, principal, TrainingCreate(system=system, model_version=model_version))
    return redirect_to("/annotation#models")


@router.get("/inspect")
def show_inspection(request: Request, principal: CanInspectClips) -> Response:
    """Show the inspection page."""
    return render_page(request, "inspect", verdicts=VERDICT_LABELS)


@router.get("/rate/guide")
def show_guide(request: Request, principal: CanRateClips) -> Response:
    """Show the instructions for raters."""
    return render_page(request, "rating_guide")


@router.get("/rate")
def show_rating(request: Request, db: Database, principal: CanRateClips, ready: bool = False) -> Response:
    """Show the rating page, or first the guide to a rater who has rated nothing."""
    if ready or service.count_finished_assignments(db, principal, AssignmentPurpose.RATE):
        return render_page(request, "rate")
    return redirect_to("/rate/guide")
