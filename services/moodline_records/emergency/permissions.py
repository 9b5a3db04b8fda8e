"""The roles and audit action of each operation on emergency access."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanViewEmergencyPage = Annotated[Principal, require_roles(Action.ACCOUNT_READ, Role.CLINICIAN)]
CanOpenEmergencyAccess = Annotated[Principal, require_roles(Action.EMERGENCY_OPEN, Role.CLINICIAN)]
CanReviewEmergencyAccess = Annotated[Principal, require_roles(Action.EMERGENCY_REVIEW, Role.AUDITOR)]
