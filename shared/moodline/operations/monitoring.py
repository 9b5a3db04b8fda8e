"""Liveness, readiness and metrics, on a port of their own that is never published."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from moodline.db.engine import open_transaction
from moodline.infra.observability.probes import FORK_LOCK, check_servers, has_started, is_alive, is_ready
from moodline.infra.outages import OUTAGES
from moodline.operations.health import collect_health_status
from moodline.settings import get_settings


def _build_gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"moodline_{name}", description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class _MetricsCollector(Collector):
    def __init__(self, service: str) -> None:
        self.service = service

    def collect(self) -> Iterator[Metric]:
        if has_started():
            yield InfoMetricFamily(
                "moodline_service",
                "The running service and its version.",
                {"name": self.service, "version": version("moodline")},
            )
        with FORK_LOCK:
            yield _build_gauge("server_up", "Whether the server responds to this service.", "server", check_servers())
        if has_started() and self.service == "records":  # from one service, so that a dead worker's queue is still seen
            with suppress(*OUTAGES):
                yield from _collect_platform_metrics()


def _collect_platform_metrics() -> Iterator[Metric]:
    with open_transaction() as db:
        status = collect_health_status(db)
    depths = {name: queue.depth for name, queue in status.queues.items()}
    ages = {name: queue.oldest_s for name, queue in status.queues.items()}
    yield _build_gauge("queue_depth", "Jobs that are due or running.", "queue", depths)
    yield _build_gauge("queue_oldest_seconds", "The longest wait, backlogs aside.", "queue", ages)
    yield _build_gauge("failing_jobs", "Jobs that have failed repeatedly.", "task", status.failing_jobs)
    yield GaugeMetricFamily("moodline_jobs_held_by_key", "Jobs that wait for the right key.", status.jobs_held_by_key)
    yield GaugeMetricFamily(
        "moodline_recordings_set_aside", "Recordings that workers failed on.", status.failed_recording_count
    )
    yield GaugeMetricFamily(
        "moodline_paging_up", "A channel is configured, and none fails.", not status.paging.problems
    )
    channels_up = {str(channel): error is None for channel, error in status.paging.channel_errors.items()}
    yield _build_gauge("paging_channel_up", "Whether its last attempt succeeded.", "channel", channels_up)
    yield GaugeMetricFamily(
        "moodline_undeliverable_urgent_alerts",
        "Open urgent alerts that reach nobody.",
        status.undeliverable_urgent_alerts,
    )
    yield GaugeMetricFamily("moodline_unowned_alerts", "Open alerts that no account can see.", status.unowned_alerts)
    yield GaugeMetricFamily(
        "moodline_backup_age_seconds", "Seconds since the last complete backup.", status.backup_age_s
    )


def start_monitor_server(service: str, port: int) -> None:
    """Serve /metrics, /healthz and /readyz for service on port, in a background thread."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    ProcessCollector(registry=registry)
    registry.register(_MetricsCollector(service))

    class ProbeHandler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path == "/metrics":
                self.send_reply(200, generate_latest(registry))
            elif self.path == "/healthz":
                self.send_reply(200 if is_alive() else 503)
            elif self.path == "/readyz":
                self.send_reply(200 if has_started() and is_ready(service) else 503)
            else:
                self.send_reply(404)

        def send_reply(self, status: int, body: bytes = b"") -> None:
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE_LATEST)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer((get_settings().host, port), ProbeHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
