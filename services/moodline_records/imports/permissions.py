"""The roles and audit action of each operation on assessment imports."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanViewImportPage = Annotated[Principal, require_roles(Action.ACCOUNT_READ, Role.CLINICIAN, Role.ASSESSOR)]
CanImportAssessments = Annotated[Principal, require_roles(Action.ASSESSMENT_IMPORT, Role.CLINICIAN, Role.ASSESSOR)]
