"""The roles and audit action of each operation on staff accounts."""

from typing import Annotated

from moodline.domain.audit import Action
from moodline.domain.roles import Role
from moodline_records.auth.policy import require_roles
from moodline_records.auth.principal import Principal

CanReadOwnAccount = Annotated[Principal, require_roles(Action.ACCOUNT_READ, *Role)]
CanSignOut = Annotated[Principal, require_roles(Action.SIGN_OUT, *Role)]
CanRevokeToken = Annotated[Principal, require_roles(Action.TOKEN_REVOKE, *Role)]
CanCreateToken = Annotated[Principal, require_roles(Action.TOKEN_CREATE, *Role, require_session=True)]
CanSetCredentials = Annotated[Principal, require_roles(Action.CREDENTIALS_SET, *Role, require_session=True)]
CanSetOwnEmail = Annotated[Principal, require_roles(Action.ACCOUNT_EMAIL, *Role, require_session=True)]
CanListAccounts = Annotated[
    Principal, require_roles(Action.ACCOUNT_READ, Role.ADMINISTRATOR, Role.COORDINATOR, Role.AUDITOR)
]
CanViewAccountsPage = Annotated[Principal, require_roles(Action.ACCOUNT_READ, Role.ADMINISTRATOR)]
CanCreateAccount = Annotated[Principal, require_roles(Action.ACCOUNT_CREATE, Role.ADMINISTRATOR)]
CanSetRoles = Annotated[Principal, require_roles(Action.ACCOUNT_ROLES, Role.ADMINISTRATOR)]
CanSetEmail = Annotated[Principal, require_roles(Action.ACCOUNT_EMAIL, Role.ADMINISTRATOR)]
CanDisableAccount = Annotated[Principal, require_roles(Action.ACCOUNT_DISABLE, Role.ADMINISTRATOR)]
CanResetAccount = Annotated[Principal, require_roles(Action.ACCOUNT_RESET, Role.ADMINISTRATOR)]
