"""Keeps the settings that `moodline up` was given, so that a later one without them behaves the same."""

import os
from collections.abc import Mapping
from pathlib import Path

from moodline.domain.revocation_log import SUPERSEDED_MARKER, get_log_directory, has_revocation_log
from moodline.errors import MoodlineError
from moodline.files import read_json, write_json
from moodline.settings import PREFIX, Settings
from moodline_cli.local_stack.home import Home
from moodline_cli.services import SERVICES

BACKUPS = "MOODLINE_BACKUPS"


def collect_settings(home: Home, overrides: Mapping[str, str] | None) -> dict[str, str]:
    """Return the settings to store: those chosen for home, without any that it derives or that are at their default."""
    chosen = home.chosen_settings | dict(overrides or {}) | {BACKUPS: str(home.backups)}
    defaults = {
        BACKUPS: str(home.default_backups),
        "MOODLINE_PUBLIC_URL": home.get_url("records"),
        "MOODLINE_INGEST_URL": home.get_url("ingest"),
    }
    derived_names = {name for service in SERVICES for name in home.get_environment(service)} - set(defaults)
    names = {PREFIX + name.upper() for name in Settings.model_fields} - derived_names
    return {name: value for name, value in chosen.items() if name in names and value and value != defaults.get(name)}


def list_changed_settings(home: Home) -> list[str]:
    """Return the names of the settings in the environment that differ from the stored ones."""
    stored = read_json(home.settings_file)
    chosen = collect_settings(home, None)
    return sorted(name for name in os.environ if stored.get(name) != chosen.get(name))


def require_known_revocation_log(home: Home) -> None:
    """Raise MoodlineError if home has data but no stored settings, and no revocation log in its backups."""
    is_unknown = not home.settings_file.exists() and BACKUPS not in home.chosen_settings
    if (
        is_unknown
        and (home.path / "logs/mood.log").exists()
        and not has_revocation_log(home.backups, _read_recipient(home))
    ):
        raise MoodlineError(
            f"This platform's revocation log is not in {home.backups}. Run this once more with {BACKUPS} "
            "naming its backups."
        )


def store_settings(home: Home, settings: dict[str, str]) -> None:
    """Store settings. If they move the backups, mark the old revocation log so that no restore trusts it."""
    previous_backups = Path(read_json(home.settings_file).get(BACKUPS, home.default_backups))
    (get_log_directory(home.backups) / SUPERSEDED_MARKER).unlink(missing_ok=True)
    if previous_backups != home.backups and has_revocation_log(previous_backups, _read_recipient(home)):
        (get_log_directory(previous_backups) / SUPERSEDED_MARKER).write_text(f"{get_log_directory(home.backups)}\n")
    write_json(home.settings_file, settings)


def _read_recipient(home: Home) -> str:
    return (home.secret_directory / "backup/recipient").read_text().strip()
