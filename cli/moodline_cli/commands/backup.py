"""The commands for the first administrator, backups and keys."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from moodline.errors import MoodlineError
from moodline_cli.commands.options import TokenOption

app = typer.Typer()
keys = typer.Typer(help="Rotate keys while the platform runs. These need an administrator's token.")
BackupArgument = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="One backup's directory.")]
BackupKeyOption = Annotated[Path, typer.Option("--key", exists=True, dir_okay=False, help="backup.key")]


@app.command("setup")
def set_up_administrator(name: Annotated[str, typer.Argument(help="The administrator's account.")]) -> None:
    """Print a one-time link for the first administrator, or for one who is locked out."""
    from sqlalchemy import select

    from moodline.db.models import Account
    from moodline.domain import accounts, audit
    from moodline.domain.demo import end_demo
    from moodline.domain.roles import Role
    from moodline.settings import get_settings
    from moodline_cli.administration import COMMAND_LINE, open_operator_transaction
    from moodline_cli.terminal import print_notice

    with open_operator_transaction() as db:
        administrators = [
            account
            for account in db.scalars(select(Account).filter_by(disabled_at=None))
            if Role.ADMINISTRATOR in account.roles
        ]
        account = (
            accounts.find_account(db, name)
            if administrators
            else accounts.create_account(db, name, [Role.ADMINISTRATOR])
        )
        if account is None or (administrators and account not in administrators):
            raise MoodlineError(f"There is an administrator already, and it is not {name}. They add further accounts.")
        was_demo = end_demo(db)
        link = get_settings().get_required("public_url").rstrip("/") + accounts.issue_invitation(db, account)
        audit.record_event(db, audit.Actor(client=COMMAND_LINE), audit.Action.ACCOUNT_RESET, object_id=account.id)
    if was_demo:
        print_notice(
            "The demo has ended: its accounts and tokens are disabled, and its inbox gets no more alerts. "
            "Add clinicians, put them on care teams, configure paging, and run `moodline status`."
        )
    print(link)


@app.command("backup")
def run_backup(
    token: Annotated[str, typer.Option(envvar="MOODLINE_TOKEN", help="An administrator's API token.")] = "",
    scheduled: Annotated[bool, typer.Option("--scheduled", help="For cron: it needs no token.")] = False,
) -> None:
    """Write an encrypted backup into MOODLINE_BACKUPS while the platform runs, and expire old ones."""
    from moodline.domain import audit
    from moodline.infra.crypto.keys import load_recipient
    from moodline.operations.backup.create import create_backup
    from moodline.settings import get_settings
    from moodline_cli.administration import open_operator_transaction, require_administrator
    from moodline_cli.terminal import show_progress

    if scheduled:
        with open_operator_transaction() as db:
            audit.record_event(db, audit.Actor(client="schedule"), audit.Action.BACKUP)
    else:
        require_administrator(token, audit.Action.BACKUP)
    settings = get_settings()
    recipient = load_recipient("backup")
    with show_progress() as progress:
        backup_path, lost_names = create_backup(
            settings.get_required("backups"), recipient, timedelta(settings.backup_days), progress
        )
    print(backup_path)
    if lost_names:
        raise MoodlineError(
            f"The store has lost or damaged {len(lost_names)} objects, such as {lost_names[0]}. No backup was expired."
        )


@app.command()
def verify_backup(backup: BackupArgument, key: BackupKeyOption) -> None:
    """Decrypt a whole backup, and check each recording against its receipt. It needs no platform."""
    from moodline.operations.backup.archive import Archive

    archive = Archive.from_key_file(backup, key)
    manifest = archive.verify_tables()
    problems = archive.find_damaged_objects(manifest)
    if problems:
        raise MoodlineError("\n".join([*problems, "A restore takes these from another backup, if one has them."]))
    print(f"All {len(manifest['tables'])} tables and {len(manifest['objects'])} objects are intact.")


@app.command("restore")
def restore_backup(
    backup: BackupArgument,
    key: BackupKeyOption,
    name: Annotated[str, typer.Option("--as", help="Your administrator's account in the backup.")],
) -> None:
    """Fill an empty platform from a backup. Whatever was erased or revoked since stays so."""
    from moodline_cli.local_stack import launcher
    from moodline_cli.local_stack.home import Home
    from moodline_cli.restore import restore_platform

    is_local = not os.environ.get("MOODLINE_DATABASE_URL")
    home = Home.from_environment()
    if is_local and not home.exists:
        raise MoodlineError(f"First put the installation's secrets directory back, as {home.secret_directory}.")
    if is_local:
        launcher.start_stack(home, servers_only=True)
    revocations, lost_objects = restore_platform(backup.resolve(), key, name)
    print(f"Restored. Participants erased since, who stay erased: {revocations.erased_count}.")
    for account_name in revocations.accounts_to_reset:
        print(
            f"The password of {account_name} has changed since. They need a new link, from `setup` or `accounts reset`."
        )
    for description in lost_objects:
        print(f"Not recovered, as no backup has it intact: {description}.")
    if is_local:
        launcher.start_stack(home)


@keys.command("rotate")
def rotate_key(
    kind: Annotated[Literal["audio", "records", "audit"], typer.Argument(help="The key to rotate.")],
    token: TokenOption,
    resume: Annotated[bool, typer.Option("--resume", help="Add no key; only re-encrypt with the newest.")] = False,
) -> None:
    """Add a new key, and re-encrypt every stored value with it. Recordings are not re-encrypted."""
    from moodline.domain.audit import Action
    from moodline.infra.crypto.keys import load_keys
    from moodline.operations.key_rotation import reencrypt_values
    from moodline.settings import get_settings
    from moodline_cli.administration import require_administrator
    from moodline_cli.secret_directory import KEY_GENERATORS, write_secret

    require_administrator(token, Action.KEY_ROTATE, kind)
    path = get_settings().get_required(f"{kind}_key_file")
    if not resume:
        write_secret(path, "\n".join([KEY_GENERATORS[kind](), *load_keys(kind), ""]).encode())
    count = 0 if kind == "audit" else reencrypt_values(kind)
    if os.access(path, os.W_OK):  # Kubernetes mounts it read-only
        path.touch()  # `retire` waits until the backups from before this time have expired.
    print(f"The newest key is in use; {count} values were re-encrypted. Update your safe copy of {path} now.")


@keys.command("retire")
def retire_keys(
    kind: Annotated[Literal["audio", "records"], typer.Argument(help="The key whose old versions to retire.")],
    token: TokenOption,
) -> None:
    """Drop all but the newest key, once no backup from before it is left."""
    from moodline.domain.audit import Action
    from moodline.infra.crypto.keys import load_keys
    from moodline.operations.backup.archive import list_backups
    from moodline.operations.backup.create import NAME_FORMAT
    from moodline.operations.key_rotation import reencrypt_values
    from moodline.settings import get_settings
    from moodline_cli.administration import require_administrator
    from moodline_cli.secret_directory import write_secret

    require_administrator(token, Action.KEY_RETIRE, kind)
    path = get_settings().get_required(f"{kind}_key_file")
    if reencrypt_values(kind):
        path.touch()  # backups up to now hold values under an older key
    rotated_at = datetime.fromtimestamp(path.stat().st_mtime, UTC).strftime(NAME_FORMAT)
    dependent_backups = [
        backup.name for backup in list_backups(get_settings().get_required("backups")) if backup.name < rotated_at
    ]
    if dependent_backups:
        raise MoodlineError(
            f"Backups up to {dependent_backups[-1]} need the older keys. Retire them once those have expired."
        )
    write_secret(path, f"{load_keys(kind)[0]}\n".encode())
    print(f"Only the newest key is left in {path}.")
