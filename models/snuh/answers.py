"""What a search for documents gives back."""

from typing import Any, Literal, NamedTuple

Order = Literal["auto", "distance", "words"]
ORDERS: tuple[Order, ...] = ("auto", "distance", "words")
NO_KNOWN_WORDS = "no known words"


class Encoded(NamedTuple):
    id: str | None
    code: str | None  # hexadecimal, most significant bit first; None when flagged

    @property
    def flag(self) -> str | None:
        return None if self.code else NO_KNOWN_WORDS

    def as_dict(self) -> dict[str, Any]:
        return {"id": self.id, "code": self.code} | ({"flag": self.flag} if self.flag else {})


class Neighbor(NamedTuple):
    id: str
    title: str
    distance: int  # in bits
    labels: tuple[str, ...]
    url: str | None
    code: str

    def as_dict(self) -> dict[str, Any]:
        brief = {"id": self.id, "title": self.title, "distance": self.distance}
        return brief | ({"url": self.url} if self.url else {})


class Similar(NamedTuple):
    query: Encoded
    neighbors: list[Neighbor]
    order: Literal["distance", "words"] = "distance"

    def as_dict(self) -> dict[str, Any]:
        answer = {"id": self.query.id, "neighbors": [each.as_dict() for each in self.neighbors]}
        return answer | ({"flag": self.query.flag} if self.query.flag else {})


class Duplicate(NamedTuple):
    id: str
    title: str
    other_id: str
    other_title: str
    distance: int
    overlap: float  # the Jaccard similarity of their pairs of consecutive words
