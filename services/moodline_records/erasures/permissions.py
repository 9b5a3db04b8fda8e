"""The roles and audit action of each operation on erasure."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanEraseParticipant = Annotated[Principal, require_roles(Action.PARTICIPANT_ERASE, Role.COORDINATOR)]
CanReadErasures = Annotated[Principal, require_roles(Action.ERASURE_READ, Role.COORDINATOR, Role.AUDITOR)]
