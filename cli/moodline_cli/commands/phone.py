"""The `phone` commands: the reference device client."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from moodline.files import get_data_directory

if TYPE_CHECKING:
    from moodline.client.outbox import OutboxEntry

app = typer.Typer(help="The reference client: enrols, encrypts, queues, resumes, and deletes on a verified receipt.")
DEFAULT_STATE_DIRECTORY = get_data_directory() / "moodline-phone"
StateOption = Annotated[Path, typer.Option("--state", envvar="MOODLINE_PHONE", help="Holds the token and the queue.")]
KindOption = Annotated[
    Literal["assessment", "personal"], typer.Option(help="An interview with the clinic, or any other call.")
]


def _parse_start_time(text: str) -> datetime:
    with suppress(ValueError):
        started_at = datetime.fromisoformat(text)
        if started_at.tzinfo:
            return started_at
    raise typer.BadParameter("give the date, time and UTC offset, as in 2026-03-01T14:30:00-05:00")


def _print_outcomes(outcomes: Iterable[tuple[OutboxEntry, str]]) -> bool:
    """Print each recording's state, and return whether all were sent."""
    from moodline_cli.terminal import escape_unprintable

    states = set()
    for entry, state in outcomes:
        print(escape_unprintable(f"{state:8}{entry.id}  {entry.source}  {entry.message or ''}".rstrip()), flush=True)
        states.add(state)
    return states <= {"sent"}


@app.command("enrol")
def enrol_device(
    url: Annotated[str, typer.Argument(help="The ingest service, or all that the QR code holds.")],
    code: Annotated[str, typer.Argument(help="The enrolment code from the clinic.")] = "",
    model: Annotated[str, typer.Option(help="The phone's make and model.")] = "reference client",
    channel: Annotated[
        int | None, typer.Option(min=0, help="The participant's channel, if both sides are kept.")
    ] = None,
    state_directory: StateOption = DEFAULT_STATE_DIRECTORY,
) -> None:
    """Exchange an enrolment code for this device's token."""
    from moodline.client.device import DeviceClient

    url, _, fragment = url.partition("#")
    code = code or fragment
    if not code:
        raise typer.BadParameter("give the enrolment code too")
    client = DeviceClient.enrol_device(state_directory, url, code, model, channel)
    print(f"Enrolled. Recordings will be encrypted to {client.recipient}")


@app.command("send")
def send_recordings(
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Recordings to add to the queue.")
    ] = None,
    kind: KindOption = "personal",
    started_at: Annotated[
        datetime | None,
        typer.Option(
            parser=_parse_start_time, metavar="TIME", help="Default: when the file was last written, less its length."
        ),
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete each file once its receipt is verified.")] = False,
    refused: Annotated[bool, typer.Option("--refused", help="Try refused recordings again too.")] = False,
    url: Annotated[str | None, typer.Option(help="The ingest service's new address, if it has moved.")] = None,
    state_directory: StateOption = DEFAULT_STATE_DIRECTORY,
) -> None:
    """Queue these files, then send all that is queued. Exits with 1 if anything is left."""
    from moodline.client.api import ApiClientError
    from moodline.client.device import DeviceClient
    from moodline.client.outbox import REFUSED

    if started_at and len(files or ()) != 1:
        raise typer.BadParameter("--started-at is for one file")
    client = DeviceClient(state_directory)
    if url:
        client.set_url(url)
    entries = [client.queue_recording(file, kind, started_at, delete=delete) for file in files or ()]
    still_refused = [
        (entry, REFUSED) for entry in entries if not refused and client.outbox.get_state(entry.id) == REFUSED
    ]
    is_all_sent = _print_outcomes(still_refused) & _print_outcomes(client.send_queued(include_refused=refused))
    with suppress(ApiClientError):
        client.send_heartbeat()
    raise typer.Exit(0 if is_all_sent else 1)


@app.command("watch")
def watch_directory(
    recordings: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The directory to watch.")],
    kind: KindOption = "personal",
    settle: Annotated[float, typer.Option(min=0, help="Seconds for which a file must not change.")] = 30,
    existing: Annotated[bool, typer.Option("--existing", help="Also send and delete what is there already.")] = False,
    state_directory: StateOption = DEFAULT_STATE_DIRECTORY,
) -> None:
    """Send each recording that appears in a directory, and DELETE it once its receipt is verified."""
    from moodline.client.device import DeviceClient
    from moodline_cli.directory_watcher import DirectoryWatcher

    watcher = DirectoryWatcher(DeviceClient(state_directory), recordings, kind, settle, existing)
    print(f"Watching {recordings}. A file is sent once it has not changed for {settle:g} s.", flush=True)
    _print_outcomes(watcher.send_forever())


@app.command("status")
def print_queue(state_directory: StateOption = DEFAULT_STATE_DIRECTORY) -> None:
    """List what is queued or refused."""
    from moodline.client.device import DeviceClient
    from moodline.client.outbox import QUEUED, REFUSED, SENT

    outbox = DeviceClient(state_directory).outbox
    _print_outcomes((entry, state) for state in (QUEUED, REFUSED) for entry in outbox.list_entries(state))
    print(", ".join(f"{len(outbox.list_entries(state))} {state}" for state in (SENT, QUEUED, REFUSED)))
