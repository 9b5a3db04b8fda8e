"""Commands that act, over REST, as the account whose token they are given."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moodline.domain.roles import Role
from moodline.errors import MoodlineError
from moodline_cli.commands.options import RecordsOption, TokenOption, create_records_client

if TYPE_CHECKING:
    from moodline.client.api import ApiClient

accounts = typer.Typer(help="Staff accounts. These need an administrator's token.")
audit = typer.Typer(help="The audit trail. This needs an auditor's token.")
AccountNameArgument = Annotated[str, typer.Argument(help="The account's name.")]


def _find_account_path(api: ApiClient, name: str) -> str:
    for account in api.iterate_items("/v1/accounts"):
        if account["name"] == name.strip().casefold():
            return f"/v1/accounts/{account['id']}"
    raise MoodlineError(f"There is no account named {name}.")


@accounts.command("add")
def add_account(
    name: AccountNameArgument,
    role: Annotated[list[Role], typer.Option(help="May be given again.")],
    token: TokenOption,
    email: Annotated[str | None, typer.Option(help="Where their alerts are sent.")] = None,
    oidc_subject: Annotated[str | None, typer.Option(help="For someone who signs in through OpenID Connect.")] = None,
    records: RecordsOption = None,
) -> None:
    """Create an account, and print the one-time link at which its owner sets it up."""
    body = {"name": name, "roles": role, "email": email, "oidc_subject": oidc_subject}
    print(create_records_client(records, token).request_json("POST", "/v1/accounts", body)["link"] or "Added.")


@accounts.command("email")
def set_email(
    name: AccountNameArgument,
    address: Annotated[str, typer.Argument(help="The email address for alerts.")],
    token: TokenOption,
    records: RecordsOption = None,
) -> None:
    """Set where an account's alerts are emailed. An empty address removes it."""
    api = create_records_client(records, token)
    api.request_json("PUT", f"{_find_account_path(api, name)}/email", {"email": address or None})


@accounts.command("reset")
def reset_account(name: AccountNameArgument, token: TokenOption, records: RecordsOption = None) -> None:
    """End an account's credentials, enable it, and print a new link."""
    api = create_records_client(records, token)
    print(api.request_json("POST", f"{_find_account_path(api, name)}/reset")["link"] or "Enabled.")


@accounts.command("disable")
def disable_account(name: AccountNameArgument, token: TokenOption, records: RecordsOption = None) -> None:
    """End an account's access at once."""
    api = create_records_client(records, token)
    api.request_json("POST", f"{_find_account_path(api, name)}/disable")


@audit.command("verify")
def verify_audit_trail(
    token: TokenOption,
    checkpoint: Annotated[Path | None, typer.Option(help="Checked if it exists, then brought up to date.")] = None,
    records: RecordsOption = None,
) -> None:
    """Check that no event was changed, removed or moved, and against a checkpoint, that none was cut off the end."""
    from moodline.files import read_json, write_json

    stored_checkpoint = None
    if checkpoint:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        with suppress(ValueError):
            stored_checkpoint = read_json(checkpoint)
        if checkpoint.exists() and not (
            isinstance(stored_checkpoint, dict) and set(stored_checkpoint) == {"id", "mac"}
        ):
            raise MoodlineError(f"{checkpoint} is not a checkpoint.")
    result = create_records_client(records, token).request_json(
        "POST", "/v1/audit/verification", stored_checkpoint or None, timeout=None
    )
    if not result["intact"]:
        raise MoodlineError(result["message"])
    print(result["message"])
    if checkpoint:
        write_json(checkpoint, result["checkpoint"])
