"""An HTTP client for either web service, whose errors say whether a retry may succeed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NoReturn

import httpx

from moodline.errors import MoodlineError
from moodline.transport_security import build_transport_options

UNEXPECTED_REPLY = "unexpected_reply"


class ApiClientError(MoodlineError):
    """A request failed, with the server's error code and whether a retry may succeed."""

    def __init__(self, message: str, code: str, retry: bool) -> None:
        super().__init__(message)
        self.code = code
        self.retry = retry


class _JsonObject(dict[str, Any]):
    """An object in a reply. A missing field means that something other than Moodline answered."""

    def __missing__(self, name: str) -> NoReturn:
        raise ApiClientError(
            f"The server's reply has no `{name}`. Is it Moodline's address?", UNEXPECTED_REPLY, retry=True
        )


class ApiClient:
    """A client for the service at url, which sends token as a bearer token."""

    def __init__(self, url: str, token: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = build_transport_options(url, os.environ.get("MOODLINE_CA_FILE"))
        self.client = httpx.Client(base_url=url, headers=headers, timeout=120, **options)

    @contextmanager
    def _translate_transport_errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx.RequestError, httpx.InvalidURL) as error:
            raise ApiClientError(
                f"{self.client.base_url} cannot be reached ({error}). Is it up?", "unreachable", retry=True
            ) from error

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request with httpx's options, and return its response. Raise ApiClientError unless it succeeds."""
        with self._translate_transport_errors():
            return self._require_success(self.client.request(method, path, **options))

    def download(self, path: str, target: BinaryIO) -> None:
        """Stream the response to a GET of path into target."""
        with self._translate_transport_errors(), self.client.stream("GET", path) as response:
            target.writelines(self._require_success(response).iter_bytes())

    @staticmethod
    def _require_success(response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        try:
            problem = json.loads(response.read())["error"]
            raise ApiClientError(problem["message"], problem["code"], problem["retry"])
        # A proxy or captive portal answered, so the request itself may be valid.
        except ValueError, KeyError, TypeError:
            raise ApiClientError(
                f"The server replied {response.status_code}.", str(response.status_code), retry=True
            ) from None

    def request_json(self, method: str, path: str, body: object = None, **options: Any) -> dict[str, Any]:
        """Return the response's JSON object, which is empty for status 204. Raise ApiClientError for anything else."""
        response = self.request(method, path, json=body, **options)
        with suppress(ValueError):
            content = _JsonObject() if response.status_code == 204 else response.json(object_hook=_JsonObject)
            if isinstance(content, dict):
                return content
        raise self.build_unexpected_reply_error()

    def build_unexpected_reply_error(self) -> ApiClientError:
        """Return the error for a successful response that is not Moodline's."""
        return ApiClientError(f"{self.client.base_url} did not reply as Moodline does.", UNEXPECTED_REPLY, retry=True)

    def iterate_items(self, path: str, **parameters: object) -> Iterator[dict[str, Any]]:
        """Yield every item of a paginated list."""
        parameters["limit"] = 1000
        while True:
            page = self.request_json("GET", path, params=parameters)
            yield from page["items"]
            if not page["next"]:
                return
            parameters["after"] = page["next"]
