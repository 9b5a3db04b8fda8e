"""Request and response bodies for consent."""

from datetime import date, datetime

from pydantic import AwareDatetime, Field

from moodline.db.models import Scope
from moodline.infra.web.errors import StrictModel
from moodline_records.web.pagination import ResponseModel


class ConsentGrant(StrictModel):
    """When a consent took effect."""

    effective_from: AwareDatetime | date | None = Field(
        None, description="When the participant agreed, if earlier than now. A date starts in their time zone."
    )


class ConsentOut(ResponseModel):
    """One period of consent."""

    scope: Scope
    granted_at: datetime
    effective_from: datetime | None = Field(description="It covers calls from then on. Null covers all earlier calls.")
    withdrawn_at: datetime | None
