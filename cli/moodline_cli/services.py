"""The six services: where each starts, and which keys it is given."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    """A service's entry module, kinds of key, and default port."""

    module: str
    keys: tuple[str, ...]
    default_port: int | None = None
    uses_store: bool = True


SERVICES = {
    "ingest": Service("moodline_ingest.app", ("audit",), 8401),
    "preprocessing": Service("moodline_preprocessing.tasks", ("audio",)),
    "features": Service("moodline_features.tasks", ("audio",)),
    "emotion": Service("moodline_emotion.tasks", ("audio",)),
    "mood": Service("moodline_mood.tasks", (), uses_store=False),
    "records": Service("moodline_records.app", ("audit", "records", "annotation"), 8400),
}
