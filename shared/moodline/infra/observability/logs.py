"""JSON logs of events and ids. An exception is logged by type and stack, never by message, which may quote data."""

import json
import logging
import traceback
from datetime import UTC, datetime

STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}


class JsonFormatter(logging.Formatter):
    """Formats a record and its `extra` fields as one line of JSON."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self.service = service

    def format(self, record: logging.LogRecord) -> str:
        """Return the record as JSON."""
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self.service,
            "event": record.getMessage(),
            **{
                name: value
                for name, value in vars(record).items()
                if name not in STANDARD_ATTRIBUTES and value is not None
            },
        }
        if record.exc_info and record.exc_info[0]:
            entry["error"] = record.exc_info[0].__name__
            entry["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(entry, default=str)


def configure_json_logging(service: str) -> None:
    """Send all logging and warnings to standard error as JSON, labelled with service."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("moodline", f"moodline_{service}"):
        logging.getLogger(package).setLevel(logging.INFO)
