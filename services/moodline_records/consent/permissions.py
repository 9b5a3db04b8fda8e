"""The roles and audit action of each operation on consent."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadConsents = Annotated[Principal, require_roles(Action.CONSENT_READ, Role.CLINICIAN, Role.COORDINATOR)]
CanGrantConsent = Annotated[Principal, require_roles(Action.CONSENT_GRANT, Role.COORDINATOR)]
CanWithdrawConsent = Annotated[Principal, require_roles(Action.CONSENT_WITHDRAW, Role.COORDINATOR)]
