"""Input validation and errors that both web services share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from moodline.errors import MoodlineError

RETRY_AFTER_S = 30
BINARY_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]
VALIDATION_MESSAGES = {
    "json_invalid": "The body is not valid JSON.",
    "model_attributes_type": "The body must be a JSON object, sent with Content-Type: application/json.",
}


class StrictModel(BaseModel):
    """A request body that rejects unknown fields, so that a misspelt one is not ignored."""

    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    """The details of an error."""

    code: str = Field(description="Stable, for programs.")
    message: str = Field(description="Names the cause, for people.")
    retry: bool = Field(description="Whether the same request may succeed later.")


class ErrorReply(BaseModel):
    """The body of every error response."""

    error: Problem


class ApiError(MoodlineError):
    """An error response: its HTTP status, a stable code, a message, and whether a retry may succeed."""

    def __init__(self, status: int, code: str, message: str, *, retry: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry = retry

    @property
    def headers(self) -> dict[str, str]:
        """The response headers that the status requires."""
        if self.status == 401:
            return {"WWW-Authenticate": "Bearer"}
        return {"Retry-After": str(RETRY_AFTER_S)} if self.status in (429, 503) else {}

    def to_response(self, headers: Mapping[str, str] | None = None) -> JSONResponse:
        """Return the error as a JSON response, with additional headers."""
        problem = Problem(code=self.code, message=str(self), retry=self.retry)
        return JSONResponse(ErrorReply(error=problem).model_dump(), self.status, {**(headers or {}), **self.headers})


def build_not_found_error(resource: str) -> ApiError:
    """Return the 404 error for a kind of resource, such as "recording"."""
    return ApiError(404, "not_found", f"There is no such {resource}.")


def build_validation_error(problems: Iterable[Mapping[str, Any]]) -> ApiError:
    """Return the 422 error for pydantic's problems, without their input values, which may be names."""
    causes = (
        VALIDATION_MESSAGES.get(problem["type"])
        or f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in list(problems)[:5]
    )
    return ApiError(422, "invalid", "; ".join(causes).encode(errors="replace").decode())


def get_client_address(request: Request) -> str | None:
    """Return the client's IP address, or None if it is unknown."""
    return request.client.host if request.client else None
