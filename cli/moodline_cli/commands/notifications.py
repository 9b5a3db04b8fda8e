"""Checks the delivery of alerts."""

import time

import typer

from moodline.errors import MoodlineError
from moodline_cli.commands.options import RecordsOption, TokenOption, create_records_client

app = typer.Typer(help="The delivery of alerts. This needs an administrator's token.")
TIMEOUT_S = 60
POLL_INTERVAL_S = 0.5


@app.command("test")
def send_test_messages(token: TokenOption, records: RecordsOption = None) -> None:
    """Email your own account and post to the webhook. Exits with 1 unless every configured channel works."""
    api = create_records_client(records, token)
    status = api.request_json("POST", "/v1/notifications/test")
    last_id = max((test["id"] for test in status["tests"]), default=0)
    deadline = time.monotonic() + TIMEOUT_S
    errors: dict[str, str | None] = {}
    while set(status["channels"]) - set(errors):
        if time.monotonic() > deadline:
            raise MoodlineError(f"The test messages were not sent within {TIMEOUT_S} s. See `moodline status`.")
        time.sleep(POLL_INTERVAL_S)
        tests = api.request_json("GET", "/v1/notifications")["tests"]
        errors = {test["channel"]: test["error"] for test in tests if test["id"] > last_id}
    for channel, error in sorted(errors.items()):
        print(f"{channel}: failed, because {error}" if error else f"{channel}: sent.")
    if any(errors.values()):
        raise typer.Exit(1)
