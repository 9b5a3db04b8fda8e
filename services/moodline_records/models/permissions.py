"""The roles and audit action of each operation on emotion models."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadModels = Annotated[Principal, require_roles(Action.MODEL_READ, Role.RESEARCHER, Role.CLINICIAN)]
CanTrainModel = Annotated[Principal, require_roles(Action.MODEL_TRAIN, Role.RESEARCHER)]
CanRegisterModel = Annotated[Principal, require_roles(Action.MODEL_REGISTER, Role.RESEARCHER)]
CanActivateModel = Annotated[Principal, require_roles(Action.MODEL_ACTIVATE, Role.RESEARCHER)]
CanRollBackModel = Annotated[Principal, require_roles(Action.MODEL_ROLL_BACK, Role.RESEARCHER)]
