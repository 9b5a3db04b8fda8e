"""The roles and audit action of each operation on a participant's timeline."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadTimeline = Annotated[Principal, require_roles(Action.TIMELINE_READ, Role.CLINICIAN)]
