"""Reads the passwords.env of a secrets directory."""

from pathlib import Path

from dotenv import dotenv_values


def read_passwords(directory: Path) -> dict[str, str]:
    """Return the passwords in directory, by variable name."""
    with (directory / "passwords.env").open() as file:
        return {name: value or "" for name, value in dotenv_values(stream=file, interpolate=False).items()}
