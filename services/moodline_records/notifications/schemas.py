"""Response bodies for the status of alert delivery."""

from pydantic import BaseModel, Field

from moodline.db.models import Channel
from moodline_records.alerts.schemas import DeliveryOut


class TestDeliveryOut(DeliveryOut):
    """An attempt to send a test message."""

    id: int


class NotificationStatus(BaseModel):
    """Whether alerts can be delivered."""

    channels: list[Channel] = Field(description="Those that the mood service has settings for.")
    problems: list[str] = Field(description="Why nobody is being paged. Empty if paging works.")
    warnings: list[str] = Field(description="Gaps in who would be paged.")
    tests: list[TestDeliveryOut] = Field(description="The last 10 test messages, newest first.")
