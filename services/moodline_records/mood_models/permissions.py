"""The roles and audit action of each operation on mood models."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadMoodModels = Annotated[Principal, require_roles(Action.MODEL_READ, Role.RESEARCHER, Role.CLINICIAN)]
CanTrainMoodModel = Annotated[Principal, require_roles(Action.MODEL_TRAIN, Role.RESEARCHER)]
CanActivateMoodModel = Annotated[Principal, require_roles(Action.MODEL_ACTIVATE, Role.RESEARCHER)]
