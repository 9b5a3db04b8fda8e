"""An emotion model's page."""

from fastapi import APIRouter, Request, Response

from moodline.domain.model_registry import get_active_version
from moodline.infra.web.errors import Line
from moodline_records.auth.policy import Database
from moodline_records.models import service
from moodline_records.models.permissions import CanActivateModel, CanReadModels
from moodline_records.web.rendering import redirect_to, render_page

router = APIRouter(prefix="/models", include_in_schema=False)


@router.get("/{version}")
def show_model(version: Line, request: Request, db: Database, principal: CanReadModels) -> Response:
    """Show a model's evaluation, and its comparison with the active model."""
    return render_page(
        request,
        "model",
        model=service.get_model(db, version),
        active=get_active_version(db),
        comparison=service.find_latest_comparison(db, version),
    )


@router.post("/{version}/activate")
def submit_activation(version: Line, db: Database, principal: CanActivateModel) -> Response:
    """Activate a model."""
    model = service.activate_model(db, principal, version)
    return redirect_to(f"/models/{model.version}")
