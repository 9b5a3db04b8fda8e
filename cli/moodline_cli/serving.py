"""Starts one service, once the database has the schema that it was written for."""

import logging
import os
import tempfile
import time
from importlib import import_module

from moodline.infra.observability.logs import configure_json_logging
from moodline.settings import get_settings
from moodline_cli.services import SERVICES

log = logging.getLogger(__name__)


def run_service(name: str) -> None:
    """Start the monitor server, wait for the schema, and run the service."""
    configure_json_logging(name)
    settings = get_settings()
    with tempfile.TemporaryDirectory(prefix="moodline-metrics-") as metrics_directory:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_directory  # its library reads this as it is imported
        from moodline.operations import monitoring

        if settings.monitor_port:
            monitoring.start_monitor_server(name, settings.monitor_port)
        _wait_for_schema()
        import_module(SERVICES[name].module).main()


def _wait_for_schema() -> None:
    from sqlalchemy.exc import DBAPIError

    import moodline_migrations
    from moodline.db.engine import open_transaction

    last_cause = None
    while True:
        try:
            with open_transaction() as db:
                if moodline_migrations.is_current(db):
                    return
            cause = "The database has an earlier schema. Run `moodline migrate`."
        except DBAPIError as error:  # it is not up, or has no role for this service yet
            cause = str(error.orig).strip().splitlines()[0]
        if cause != last_cause:
            log.warning("service.waiting", extra={"cause": cause})
            last_cause = cause
        time.sleep(0.5)
