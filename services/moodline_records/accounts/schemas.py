"""Request and response bodies for accounts."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field

from moodline.domain.email_addresses import parse_email_address
from moodline.domain.roles import Role
from moodline.infra.web.errors import Line, StrictModel
from moodline_records.web.pagination import ResponseModel

EmailAddress = Annotated[str, AfterValidator(parse_email_address)]


class EmailChange(StrictModel):
    """An account's new email address."""

    email: EmailAddress | None = Field(description="Where alerts are sent. Null removes it.")


class RolesChange(StrictModel):
    """An account's complete set of roles."""

    roles: list[Role] = Field(min_length=1, max_length=len(Role))


class AccountCreate(RolesChange):
    """A new account."""

    name: Line
    email: EmailAddress | None = Field(None, description="Where alerts are sent.")
    oidc_subject: Line | None = Field(
        None, description="The provider's `sub` for them. They then have no password here."
    )


class AccountOut(ResponseModel):
    """An account."""

    id: UUID
    name: str
    roles: list[Role]
    email: str | None
    activated_at: datetime | None = Field(
        description="Null until its owner first signs in. Until then it owns no alert."
    )
    disabled_at: datetime | None


class InvitationOut(BaseModel):
    """An account, and the link at which its owner sets their credentials."""

    account: AccountOut
    link: str | None = Field(description="Works once, for 3 days. Null for an OpenID account.")
