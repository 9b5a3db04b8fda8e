"""The roles and audit action of each operation on participants and care teams."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanListParticipants = Annotated[
    Principal, require_roles(Action.PARTICIPANT_LIST, Role.CLINICIAN, Role.ASSESSOR, Role.COORDINATOR)
]
CanReadParticipant = Annotated[
    Principal, require_roles(Action.PARTICIPANT_READ, Role.CLINICIAN, Role.ASSESSOR, Role.COORDINATOR)
]
CanCreateParticipant = Annotated[Principal, require_roles(Action.PARTICIPANT_CREATE, Role.COORDINATOR)]
CanUpdateParticipant = Annotated[Principal, require_roles(Action.PARTICIPANT_UPDATE, Role.COORDINATOR)]
CanReadCareTeam = Annotated[
    Principal, require_roles(Action.CARE_TEAM_READ, Role.CLINICIAN, Role.ASSESSOR, Role.COORDINATOR)
]
CanAddToCareTeam = Annotated[Principal, require_roles(Action.CARE_TEAM_ADD, Role.COORDINATOR)]
CanRemoveFromCareTeam = Annotated[Principal, require_roles(Action.CARE_TEAM_REMOVE, Role.COORDINATOR)]
