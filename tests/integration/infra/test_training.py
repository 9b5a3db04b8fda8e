from uuid import uuid4

from sqlalchemy import func

from moodline.db.engine import get_engine, open_transaction
from moodline.db.models import Job, Task
from moodline.infra.jobs import training

TASKS = [Task.TRAIN_MOOD]


def insert_training_jobs(count):
    """Return a queue that no worker consumes, with count due jobs."""
    queue = f"test-{uuid4().hex[:8]}"
    with open_transaction() as db:
        db.add_all(Job(task=TASKS[0], queue=queue, priority=0, attempts=0, due_at=func.now()) for _ in range(count))
    return queue


def test_trainings_run_one_at_a_time_and_hold_no_connection(home):
    queue = insert_training_jobs(2)
    observations = []

    def train_model(job):
        observations.append((get_engine().pool.checkedout(), training.claim_training(queue, TASKS)))
        return lambda db, job: None

    for _ in range(2):
        training.run_training(training.claim_training(queue, TASKS), {TASKS[0]: train_model})

    assert observations == [(0, None), (0, None)]
    with open_transaction() as db:
        assert db.query(Job).filter_by(queue=queue).count() == 0


def test_training_is_claimed_again_after_its_lease_expires(home):
    queue = insert_training_jobs(1)
    first_attempt = training.claim_training(queue, TASKS)
    assert training.claim_training(queue, TASKS) is None
    with open_transaction() as db:
        db.get_one(Job, first_attempt.id).due_at = func.now()

    second_attempt = training.claim_training(queue, TASKS)

    assert (second_attempt.id, second_attempt.attempts) == (first_attempt.id, 2)
    training.run_training(second_attempt, {TASKS[0]: lambda job: lambda db, job: None})
