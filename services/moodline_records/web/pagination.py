"""Keyset pagination, in which the last page costs the same as the first."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from sqlalchemy import Select, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from moodline.infra.web.errors import ApiError, Line

KEY_TYPES = {str: Line, int: Annotated[int, Field(ge=0, lt=1 << 63)]}


class ResponseModel(BaseModel):
    """A response body that can be built from an ORM row."""

    model_config = ConfigDict(from_attributes=True)


class Page[Item](BaseModel):
    """One page of a list."""

    items: list[Item]
    next: str | None = Field(description="Pass as `after` for the next page. Null on the last.")


class Pager:
    """The pagination parameters of a request."""

    def __init__(
        self,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        after: Annotated[str | None, Query(max_length=2000)] = None,
        order: Literal["ascending", "descending"] = "ascending",
    ) -> None:
        self.limit = limit
        self.after = after
        self.is_descending = order == "descending"

    def fetch_page[Item](
        self,
        db: Session,
        query: Select[*tuple[Any, ...]],
        keys: Sequence[InstrumentedAttribute[Any]],
        build_item: Callable[..., Item],
    ) -> Page[Item]:
        """Return the requested page of query.

        keys are the columns of the query's first table that order it. build_item is called with the columns of each
        row. Raise ApiError 422 if the cursor is invalid.
        """
        types = tuple(KEY_TYPES.get(key.type.python_type, key.type.python_type) for key in keys)
        cursor_adapter: TypeAdapter[Any] = TypeAdapter(tuple[types])  # type: ignore[valid-type]
        if self.after:
            try:
                last_key = cursor_adapter.validate_json(urlsafe_b64decode(self.after))
            except ValueError:
                raise ApiError(422, "invalid", "after: this is not the `next` of a page of this list.") from None
            query = query.where(tuple_(*keys) < last_key if self.is_descending else tuple_(*keys) > last_key)
        query = query.order_by(*(key.desc() if self.is_descending else key for key in keys))
        rows = db.execute(query.limit(self.limit + 1)).all()
        next_cursor = None
        if len(rows) > self.limit:
            last_key = tuple(getattr(rows[self.limit - 1][0], key.key) for key in keys)
            next_cursor = urlsafe_b64encode(cursor_adapter.dump_json(last_key)).decode()
        return Page(items=[build_item(*row) for row in rows[: self.limit]], next=next_cursor)


Pagination = Annotated[Pager, Depends()]
