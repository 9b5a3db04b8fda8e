"""Builds the trainable systems by name, importing torch only for those that need it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from moodline.errors import MoodlineError
from moodline.extras import require_extra

if TYPE_CHECKING:
    from moodline.emotion.training.system import System

SystemName = Literal["adapted", "default", "ffnn", "conv-pool"]
SYSTEMS = get_args(SystemName)
GRID_SIZES = {2: "ffnn", 3: "conv-pool"}


def parse_grid_points(names: Sequence[str], grid: Sequence[str]) -> dict[str, list[tuple[int, ...]]]:
    """Return each system's grid points, from text such as 2x200 and 2x200x4."""
    points: dict[str, list[tuple[int, ...]]] = {}
    for text in grid:
        parts = text.lower().split("x")
        if GRID_SIZES.get(len(parts)) not in names or not all(
            part.isdecimal() and 0 < int(part) <= 4096 for part in parts
        ):
            raise MoodlineError(f"{text} is not a grid point of {' or '.join(names)}.")
        points.setdefault(GRID_SIZES[len(parts)], []).append(tuple(map(int, parts)))
    return points


def build_systems(
    names: Sequence[str], epochs: int | None = None, grid: Sequence[str] = (), noises: Sequence[Path] = ()
) -> list[System]:
    """Return the named systems. Raise MoodlineError for an unknown name or a missing extra."""
    unknown = set(names) - set(SYSTEMS)
    if unknown:
        raise MoodlineError(f"{min(unknown)} is not one of {', '.join(SYSTEMS)}.")
    points = parse_grid_points(names, grid)
    options = {name: {"epochs": epochs, "grid": points.get(name)} for name in names}
    return [
        _build_system(name, {key: value for key, value in system_options.items() if value}, noises)
        for name, system_options in options.items()
    ]


def _build_system(name: str, options: dict[str, Any], noises: Sequence[Path]) -> System:
    if name == "adapted":
        from moodline.emotion.training.adapted import AdaptedSystem

        return AdaptedSystem()
    require_extra("train", f"Training the system `{name}` needs PyTorch.")
    if name == "default":
        from moodline.emotion.training.augmentation import read_noises
        from moodline.emotion.training.default import DefaultSystem, Recipe

        return DefaultSystem(Recipe(**options), read_noises(list(noises)))
    from moodline.emotion.training.published import ConvPoolSystem, FFNNSystem

    return (FFNNSystem if name == "ffnn" else ConvPoolSystem)(**options)
