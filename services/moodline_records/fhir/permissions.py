"""The roles and audit action of each operation on the FHIR API."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadFhir = Annotated[Principal, require_roles(Action.FHIR_READ, Role.CLINICIAN)]
