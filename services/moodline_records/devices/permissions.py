"""The roles and audit action of each operation on devices and their enrolment."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanListDevices = Annotated[Principal, require_roles(Action.DEVICE_READ, Role.CLINICIAN, Role.COORDINATOR)]
CanViewEnrolmentPage = Annotated[Principal, require_roles(Action.DEVICE_READ, Role.COORDINATOR)]
CanCreateEnrolmentCode = Annotated[Principal, require_roles(Action.ENROLMENT_CODE_CREATE, Role.COORDINATOR)]
CanRevokeDevice = Annotated[Principal, require_roles(Action.DEVICE_REVOKE, Role.COORDINATOR)]
