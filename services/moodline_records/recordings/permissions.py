"""The roles and audit action of each operation on recordings."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadRecordings = Annotated[Principal, require_roles(Action.RECORDING_READ, Role.CLINICIAN, Role.COORDINATOR)]
CanRetryRecording = Annotated[Principal, require_roles(Action.RECORDING_RETRY, Role.CLINICIAN, Role.COORDINATOR)]
CanCorrectRecording = Annotated[Principal, require_roles(Action.RECORDING_CORRECT, Role.CLINICIAN)]
CanReadAnalysis = Annotated[Principal, require_roles(Action.ANALYSIS_READ, Role.CLINICIAN)]
