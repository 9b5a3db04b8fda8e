"""The features service with faults. The minute of a recording's start selects a hang (1), crash (2) or delay (3)."""

import os
import signal
import time

from kombu.transport.virtual import QoS

from moodline.db.models import Task
from moodline.domain.pipeline import make_stage_handler
from moodline.infra.jobs import worker
from moodline.infra.observability.logs import configure_json_logging
from moodline_features import tasks


@make_stage_handler
def measure_with_faults(db, recording, audio_store, inputs):
    minute = recording.started_at.minute
    if minute == 1:
        time.sleep(3600)
    if minute == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    if minute == 3:
        time.sleep(3)
    return tasks.measure_features.__wrapped__(db, recording, audio_store, inputs)


if __name__ == "__main__":
    configure_json_logging("features")
    tasks.HANDLERS[Task.MEASURE] = measure_with_faults
    if "STALLED" in os.environ:
        worker.STALL_TIMEOUT_S = 1
        QoS.can_consume = lambda self: False
    tasks.main()
