"""The object store, through plain S3 calls. Object names are random and do not identify their owner.

`reserve_name` enqueues a job that discards the object, and `keep_object` cancels that job in the transaction that
refers to the object. A crash at any point therefore leaves no orphaned object.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any, BinaryIO
from urllib.parse import urlsplit
from uuid import uuid4
from xml.etree.ElementTree import ParseError

import urllib3
from minio import Minio, MinioAdmin
from minio.credentials.providers import StaticProvider
from minio.datatypes import Object
from minio.error import MinioException, S3Error
from sqlalchemy import BindParameter, bindparam, delete, insert
from sqlalchemy.orm import Session
from sqlalchemy.sql.dml import ReturningDelete

from moodline.db.engine import open_autocommit_connection
from moodline.db.models import Job, Task
from moodline.errors import MoodlineError
from moodline.infra.jobs.scheduling import build_job_values, enqueue_job
from moodline.settings import get_settings

PART_BYTES = 5 << 20
RESERVATION_LIFETIME = timedelta(days=3)
# Every call is safe to repeat, since an object's name is new and its content never changes.
RETRY_POLICY = urllib3.Retry(
    3,
    backoff_factor=0.15,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=None,
    respect_retry_after_header=False,
)


class StoreUnavailableError(MoodlineError):
    """The object store failed or cannot be reached."""


class MissingObjectError(MoodlineError):
    """The object store has no object of this name."""


def _build_connection_options() -> dict[str, Any]:
    settings = get_settings()
    url = urlsplit(get_settings().get_required("s3_url"))
    pool = urllib3.PoolManager(
        maxsize=32,
        timeout=urllib3.Timeout(connect=5, read=60),
        retries=RETRY_POLICY,
        ca_certs=settings.ca_file and str(settings.ca_file),
    )
    credentials = StaticProvider(settings.get_required("s3_access_key"), settings.get_required("s3_secret_key"))
    return {
        "endpoint": url.netloc,
        "secure": url.scheme != "http",
        "region": settings.s3_region,
        "credentials": credentials,
        "http_client": pool,
    }


@cache
def get_client() -> Minio:
    """Return the process's S3 client."""
    return Minio(**_build_connection_options())


@contextmanager
def _use_bucket() -> Iterator[str]:
    try:
        yield get_settings().s3_bucket
    except (MinioException, ParseError, urllib3.exceptions.HTTPError) as error:
        if isinstance(error, S3Error) and error.code == "NoSuchKey":
            raise MissingObjectError("The object is no longer in the store.") from error
        cause = error.code if isinstance(error, S3Error) else type(error).__name__
        raise StoreUnavailableError(f"The object store is not available ({cause}).") from error


def create_bucket() -> None:
    """Create the bucket unless it exists."""
    with _use_bucket() as bucket:
        if not get_client().bucket_exists(bucket):
            get_client().make_bucket(bucket)


def add_user(name: str, secret: str, policy: dict[str, Any]) -> None:
    """Create or update a user through MinIO's admin API. On another store, the operator creates the users."""
    with _use_bucket():
        admin = MinioAdmin(**_build_connection_options())
        admin.policy_add(name, policy=policy)
        admin.user_add(name, secret)
        admin.policy_set(name, user=name)


def has_object(name: str) -> bool:
    """Return whether the store has any version of the object."""
    with _use_bucket() as bucket:
        return any(not version.is_delete_marker for version in _list_versions(bucket, name))


def _list_versions(bucket: str, name: str) -> list[Object]:
    versions = get_client().list_objects(bucket, prefix=name, recursive=True, include_version=True)
    return [version for version in versions if version.object_name == name]


def check_bucket() -> None:
    """Raise StoreUnavailableError unless the bucket exists."""
    with _use_bucket() as bucket:
        if not get_client().bucket_exists(bucket):
            raise StoreUnavailableError(f"The object store has no bucket {bucket}.")


def put_object(name: str, content: BinaryIO) -> None:
    """Upload content in parts. The object appears complete or not at all."""
    with _use_bucket() as bucket:
        result = get_client().put_object(bucket, name, content, -1, part_size=PART_BYTES, num_parallel_uploads=1)
    # S3 can answer the completion of a multipart upload with status 200 and an error document, which has no ETag.
    if not result.etag:
        raise StoreUnavailableError("The object store did not confirm that it has the object.")


def read_object(name: str) -> Iterator[bytes]:
    """Yield the object's content in chunks. Raise MissingObjectError if it does not exist."""
    with _use_bucket() as bucket, get_client().get_object(bucket, name) as response:
        yield from response.stream(1 << 20)


def remove_object(name: str) -> None:
    """Delete every version of the object. On a versioned bucket, a plain delete would only hide it."""
    with _use_bucket() as bucket:
        for version in _list_versions(bucket, name):
            get_client().remove_object(bucket, name, version_id=version.version_id)


def purge_hidden_versions() -> None:
    """On a bucket that has ever been versioned, delete the versions of every object that a plain delete has hidden."""
    with _use_bucket() as bucket:
        if get_client().get_bucket_versioning(bucket).status is None:
            return
        versions = get_client().list_objects(bucket, recursive=True, include_version=True)
        hidden_names = [
            version.object_name for version in versions if version.is_delete_marker and version.is_latest == "true"
        ]
    for name in hidden_names:
        remove_object(str(name))


def generate_name(directory: str) -> str:
    """Return a new object name in directory."""
    return f"{directory}/{uuid4().hex}"


def build_reservation(name: str | BindParameter[str]) -> dict[str, Any]:
    """Return the column values of the job that discards the object after RESERVATION_LIFETIME."""
    return build_job_values(Task.DISCARD, delay=RESERVATION_LIFETIME, object_name=name)


def build_keep_statement(name: str | BindParameter[str]) -> ReturningDelete[int]:
    """Return a statement that cancels the reservation, and returns a row if it still existed."""
    return delete(Job).where(Job.object_name == name, Job.attempts == 0).returning(Job.id)


def reserve_name(directory: str) -> str:
    """Return a new object name in directory, with its reservation committed."""
    name = generate_name(directory)
    with open_autocommit_connection() as connection:
        connection.execute(_RESERVE, {"name": name})
    return name


def keep_object(db: Session, name: str) -> None:
    """Cancel the object's reservation when db commits. Raise StoreUnavailableError if it has expired."""
    if db.connection().scalar(_KEEP, {"name": name}) is None:
        raise StoreUnavailableError("The object was discarded before it could be kept.")


_RESERVE = insert(Job).values(build_reservation(bindparam("name")))
_KEEP = build_keep_statement(bindparam("name"))


def discard_object(db: Session, name: str) -> None:
    """Remove an object, kept or only reserved, once this transaction commits."""
    db.execute(delete(Job).where(Job.object_name == name))
    enqueue_job(db, Task.DISCARD, object_name=name)
