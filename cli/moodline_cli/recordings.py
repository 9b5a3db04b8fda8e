"""Which files of a directory are recordings."""

from collections.abc import Sequence
from pathlib import Path

from moodline.errors import MoodlineError
from moodline_cli.terminal import escape_unprintable, print_notice

# A file that is named explicitly is judged by its content. In a directory, only these suffixes are used.
AUDIO_SUFFIXES = {
    *(".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".au", ".awb", ".caf"),
    *(".flac", ".m4a", ".m4b", ".mka", ".mkv", ".mov", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".qta", ".sph"),
    *(".w64", ".wav", ".wave", ".weba", ".webm", ".wma", ".wv"),
}
DOCUMENT_SUFFIXES = {".csv", ".jpeg", ".jpg", ".json", ".md", ".pdf", ".png", ".tsv", ".txt", ".xls", ".xlsx"}
UNKNOWN_SUFFIX = "its suffix is not that of a supported audio format"


def list_files(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the recordings in directory and its subdirectories, and the other files that could hold audio.

    Both are sorted by name, and leave out hidden files and documents.
    """
    paths = sorted(path for path in directory.rglob("*") if path.suffix.lower() not in DOCUMENT_SUFFIXES)
    files = [
        path
        for path in paths
        if not path.is_dir() and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    ]
    recordings = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    return recordings, [path for path in files if path.suffix.lower() not in AUDIO_SUFFIXES]


def report_skipped_file(path: Path, reason: str) -> None:
    """Print why path is not used."""
    print_notice(escape_unprintable(f"Skipped {path}: {reason}."))


def expand_directories(names: Sequence[str]) -> list[str]:
    """Return names with each directory replaced by its recordings, and report the files that this skips."""
    files = []
    for name in names:
        if not Path(name).is_dir():
            files.append(name)
            continue
        recordings, others = list_files(Path(name))
        files += map(str, recordings)
        for path in others:
            report_skipped_file(path, UNKNOWN_SUFFIX)
    if names and not files:
        raise MoodlineError(f"There are no audio files in {', '.join(names)}.")
    return files
