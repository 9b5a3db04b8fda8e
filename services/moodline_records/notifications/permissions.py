"""The roles and audit action of each operation on checks of alert delivery."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadNotificationStatus = Annotated[Principal, require_roles(Action.PAGING_READ, Role.ADMINISTRATOR)]
CanSendTestMessages = Annotated[Principal, require_roles(Action.PAGING_TEST, Role.ADMINISTRATOR)]
