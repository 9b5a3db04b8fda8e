"""Checks for optional dependencies, with an error that says how to install them."""

from importlib.util import find_spec

from moodline.errors import MoodlineError

EXTRA_MODULES = {"train": ("torch", "safetensors", "huggingface_hub"), "egemaps": ("opensmile",)}


def require_extra(extra: str, reason: str) -> None:
    """Raise MoodlineError, starting with `reason`, unless every module of `extra` is installed."""
    if not all(map(find_spec, EXTRA_MODULES[extra])):
        raise MoodlineError(
            f'{reason} Install the extra `{extra}`: run `pip install ".[{extra}]"` in Moodline\'s source directory, '
            f"or build the image with `--build-arg EXTRAS={extra}`."
        )
