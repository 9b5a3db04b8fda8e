"""The roles and audit action of each operation on alerts."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadAlerts = Annotated[Principal, require_roles(Action.ALERT_READ, Role.CLINICIAN, Role.ON_CALL)]
CanAcknowledgeAlert = Annotated[Principal, require_roles(Action.ALERT_ACKNOWLEDGE, Role.CLINICIAN, Role.ON_CALL)]
CanDismissAlert = Annotated[Principal, require_roles(Action.ALERT_DISMISS, Role.CLINICIAN, Role.ON_CALL)]
CanReviewSpeechAlerts = Annotated[Principal, require_roles(Action.SPEECH_ALERTS_READ, Role.RESEARCHER)]
CanSwitchSpeechAlerts = Annotated[Principal, require_roles(Action.SPEECH_ALERTS_SWITCH, Role.RESEARCHER)]
