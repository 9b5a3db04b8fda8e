"""The roles and audit action of each operation on HamD and YMRS assessments."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadAssessments = Annotated[Principal, require_roles(Action.ASSESSMENT_READ, Role.CLINICIAN, Role.ASSESSOR)]
CanCreateAssessment = Annotated[Principal, require_roles(Action.ASSESSMENT_CREATE, Role.CLINICIAN, Role.ASSESSOR)]
CanCorrectAssessment = Annotated[Principal, require_roles(Action.ASSESSMENT_CORRECT, Role.CLINICIAN, Role.ASSESSOR)]
CanRetractAssessment = Annotated[Principal, require_roles(Action.ASSESSMENT_RETRACT, Role.CLINICIAN, Role.ASSESSOR)]
