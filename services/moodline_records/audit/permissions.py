"""The roles and audit action of each operation on the audit trail."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadAudit = Annotated[Principal, require_roles(Action.AUDIT_READ, Role.AUDITOR)]
CanVerifyAudit = Annotated[Principal, require_roles(Action.AUDIT_VERIFY, Role.AUDITOR)]
