"""Publishing binary codes on the Document nodes."""

from collections.abc import Iterable

from . import publishing
from .database import Database

MODEL = "snuh"
Coded = tuple[str | None, str | None, str | None]  # id, then its hexadecimal code or its flag

_CODE = """
UNWIND $rows AS row
MATCH (d:Document {id: row[0]})
SET d.code = row[1], d.flag = null
WITH d, row
CALL db.create.setNodeVectorProperty(d, 'bits', row[2])
"""
_FLAG = """
UNWIND $rows AS row
MATCH (d:Document {id: row[0]})
SET d.flag = row[1]
REMOVE d.code, d.bits
"""
_UNCODED = "MATCH (d:Document) WHERE d.code IS NULL AND d.flag IS NULL RETURN d.id"


def publish(database: Database, model_id: str, bits: int, documents: Iterable[Coded]) -> None:
    """Write every code, or, if the graph holds this model whole, those that it lacks."""
    if publishing.published(database, MODEL) == model_id:
        uncoded = {id for (id,) in database.stream(_UNCODED)}
        return _write(database, [coded for coded in documents if coded[0] in uncoded])
    with publishing.publishing(database, MODEL, model_id, bits=bits):
        publishing.drop_index(database, publishing.DOCUMENT_INDEX)
        _write(database, list(documents))
        publishing.build_index(database, publishing.DOCUMENT_INDEX, bits)


def _write(database: Database, documents: list[Coded]) -> None:
    coded = [(id, code) for id, code, _ in documents if code]

    def write(part: slice) -> None:
        database.write(_CODE, rows=[[id, code, _signs(code)] for id, code in coded[part]])

    database.in_batches("Publishing codes", range(len(coded)), write, 2_000)
    flagged = [[id, flag] for id, code, flag in documents if not code]
    database.write_rows("Flagging documents", _FLAG, flagged)


def _signs(code: str) -> list[int]:
    return [1 if bit == "1" else -1 for bit in f"{int(code, 16):0{4 * len(code)}b}"]
