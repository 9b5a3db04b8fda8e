"""The roles and audit action of each operation on the study overview."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadStudy = Annotated[Principal, require_roles(Action.STUDY_READ, Role.COORDINATOR, Role.RESEARCHER)]
