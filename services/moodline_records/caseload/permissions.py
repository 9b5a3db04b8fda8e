"""The roles and audit action of each operation on a clinician's caseload."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadCaseload = Annotated[Principal, require_roles(Action.CASELOAD_READ, Role.CLINICIAN)]
