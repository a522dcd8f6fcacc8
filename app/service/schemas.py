"""What the routes take and give, with their limits. OpenAPI is generated from these."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...graph.text import MAX_QUERY_LENGTH
from ...ingest.limits import MAX_ID_LENGTH
from ...models.snuh.answers import Order

MAX_QUERIES = 1_000
MAX_DOCUMENTS = 100
MAX_TEXT_LENGTH = 200_000

QueryText = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]


class _Request(BaseModel):
    # A misspelt min_confidence must not pass for none.
    model_config = ConfigDict(extra="forbid")


class _RewriteOptions(_Request):
    top: int = Field(5, ge=1, le=50)
    raw: bool = Field(False, description="The paper's task: no guards, review or abstaining.")
    min_confidence: float = Field(0, ge=0, le=1)


class OneQuery(_RewriteOptions):
    query: QueryText


class Queries(_RewriteOptions):
    queries: list[QueryText] = Field(max_length=MAX_QUERIES)


class Wanted(_Request):
    """Either a text, or the id of a stored document."""

    text: str | None = Field(None, max_length=MAX_TEXT_LENGTH)
    id: str | None = Field(None, max_length=MAX_ID_LENGTH)


class _SimilarOptions(_Request):
    top: int = Field(10, ge=1, le=1_000)
    order: Order = "auto"


class OneDocument(Wanted, _SimilarOptions):
    pass


class Documents(_SimilarOptions):
    documents: list[Wanted] = Field(max_length=MAX_DOCUMENTS)


class Rewrite(BaseModel):
    query: str
    score: float = Field(description="How alike the two queries are, at most 1.")
    confidence: float = Field(description="The chance that they share a product.")


class Product(BaseModel):
    id: str
    title: str | None
    score: float


class Answer(BaseModel):
    query: str
    rewrites: list[Rewrite]
    products: list[Product]
    abstained: str | None = Field(description="Why there is no rewrite.")


class Neighbor(BaseModel):
    id: str
    title: str
    distance: int = Field(description="In bits.")
    url: str | None = None


class Similar(BaseModel):
    id: str | None
    neighbors: list[Neighbor]
    flag: str | None = Field(None, description="Why there are no neighbours.")


class Health(BaseModel):
    status: Literal["ok", "no model"]
    serving: dict[str, str] = Field(description="The served parts of the snapshot, by kind.")


class Error(BaseModel):
    detail: str
