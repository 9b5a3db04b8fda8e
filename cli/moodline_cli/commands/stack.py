"""The commands that start, stop and configure a platform."""

from pathlib import Path
from typing import Annotated

import typer

from moodline_cli.services import SERVICES

app = typer.Typer()


@app.command("up")
def start_platform() -> None:
    """Start the whole platform on this machine, without Docker. Its data lives in MOODLINE_HOME."""
    from moodline_cli.local_stack import launcher
    from moodline_cli.local_stack.home import Home

    home = Home.from_environment()
    launcher.start_stack_or_roll_back(home)
    print(f"Records  {home.get_url('records')}\nIngest   {home.get_url('ingest')}\nData     {home.path}")


@app.command("down")
def stop_platform() -> None:
    """Stop the local platform. Its data stays."""
    from moodline_cli.local_stack import launcher
    from moodline_cli.local_stack.home import Home

    home = Home.from_environment()
    launcher.stop_stack(home)
    print(f"Stopped. The data is in {home.path}" if home.exists else f"There is no platform in {home.path}")


@app.command("serve")
def serve_service(service: Annotated[str, typer.Argument(help=", ".join(SERVICES))]) -> None:
    """Run one service in the foreground, with its settings from the environment."""
    from moodline_cli import serving

    if service not in SERVICES:
        raise typer.BadParameter(f"choose from {', '.join(SERVICES)}")
    serving.run_service(service)


@app.command("migrate")
def migrate_platform() -> None:
    """Bring the database up to date, create the bucket and the services' accounts, and register the shipped model."""
    from moodline_cli.administration import set_up_platform

    set_up_platform()


@app.command("secrets")
def create_secrets(
    directory: Annotated[Path, typer.Argument(help="Where to write the missing secrets.")] = Path("secrets"),
    backups: Annotated[Path, typer.Option(envvar="MOODLINE_BACKUPS")] = Path("backups"),
    host: Annotated[str, typer.Option(help="The name or address at which clients reach the proxy.")] = "localhost",
) -> None:
    """Create an installation's directory of passwords, keys and certificates, and its revocation log."""
    from moodline_cli.secret_directory import ADVICE, complete_secret_directory, create_secret_directory

    if (directory / "passwords.env").exists():
        complete_secret_directory(directory)
        print(f"{directory} has all that this release needs. Nothing in it was replaced.")
    elif directory.exists():
        raise typer.BadParameter(f"{directory} exists, and is not a complete secrets directory")
    else:
        create_secret_directory(directory, backups, host)
        print(ADVICE.format(directory=directory))


@app.command("kubernetes-secrets")
def print_kubernetes_secrets(
    directory: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The output of `moodline secrets`.")
    ] = Path("secrets"),
) -> None:
    """Print a secrets directory as Secrets, for `kubectl apply --server-side -f -`."""
    import json

    from moodline_cli.kubernetes import build_secret_manifests

    print(json.dumps(build_secret_manifests(directory)))


@app.command("store-policy")
def print_store_policy(
    service: Annotated[str, typer.Argument(help="The service's name, such as ingest.")],
    bucket: Annotated[str, typer.Option(help="The bucket's name.")] = "moodline",
) -> None:
    """Print the S3 policy for a service's own credentials, for a store other than MinIO."""
    import json

    from moodline.db import grants

    if service not in grants.OBJECT_PRIVILEGES:
        raise typer.BadParameter(f"choose from {', '.join(grants.OBJECT_PRIVILEGES)}")
    print(json.dumps(grants.build_store_policy(service, bucket), indent=1))
