"""Options that several commands take."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from moodline.client.api import ApiClient

JsonOption = Annotated[bool, typer.Option("--json", help="Write JSON.")]
TokenOption = Annotated[str, typer.Option(envvar="MOODLINE_TOKEN", help="An API token, from your account's page.")]
RecordsOption = Annotated[
    str | None, typer.Option(envvar="MOODLINE_PUBLIC_URL", metavar="URL", help="Default: the local platform.")
]


def create_records_client(url: str | None, token: str) -> ApiClient:
    """Return a client of the records service at url, or of the local platform's."""
    from moodline.client.api import ApiClient
    from moodline_cli.local_stack.home import Home

    return ApiClient(url or Home.from_environment().get_url("records"), token)
