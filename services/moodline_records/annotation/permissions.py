"""The roles and audit action of each operation on clip annotation."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadAnnotation = Annotated[Principal, require_roles(Action.ANNOTATION_READ, Role.RESEARCHER)]
CanSelectClips = Annotated[Principal, require_roles(Action.CLIP_SELECT, Role.RESEARCHER)]
CanInspectClips = Annotated[Principal, require_roles(Action.CLIP_ASSIGN, Role.INSPECTOR)]
CanRateClips = Annotated[Principal, require_roles(Action.CLIP_ASSIGN, Role.RATER)]
CanFetchClip = Annotated[Principal, require_roles(Action.CLIP_FETCH, Role.INSPECTOR, Role.RATER)]
CanPlayClip = Annotated[Principal, require_roles(Action.CLIP_PLAY, Role.INSPECTOR, Role.RATER)]
CanAnswerAssignment = Annotated[Principal, require_roles(Action.CLIP_ANSWER, Role.INSPECTOR, Role.RATER)]
