"""JSON as rows: each object flattened to text under dotted names, out of any wrapping."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from .files import File
from .json_values import Unreadable, json_values
from .limits import MAX_JSON_DEPTH
from .report import Report

Record = dict[str, str]

_TOO_DEEP = f"nested more than {MAX_JSON_DEPTH} deep"


class _BadRecordError(Exception):
    pass


def json_records(file: File, encoding: str, report: Report) -> Iterator[tuple[int, Record]]:
    """Values that make no row are accounted for here."""
    for line, value in _unwrapped(json_values(file, encoding)):
        if value is None or _is_bulk_action(value):
            report.read += 1
            report.skip("blank row" if value is None else "bulk action line")
            continue
        try:
            yield line, _record(value)
        except _BadRecordError as error:
            report.read += 1
            report.reject(file.name, line, str(error), value if isinstance(value, str) else "")


def _unwrapped(values: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """An API's answer is one object around its rows. They are numbered, having no lines."""
    head = list(islice(values, 10))
    filled = [value for _, value in head if value is not None]
    if len(filled) == 1 and len(head) < 10 and (rows := _rows_within(filled[0])):
        return enumerate(rows, 1)
    return chain(head, values)


def _rows_within(value: Any) -> list[Any]:
    if not isinstance(value, dict) or {"id", "text", "query", "user_query"} & value.keys():
        return []
    inner = [item for part in value.values() if isinstance(part, dict) for item in part.values()]
    lists = [part for part in (*value.values(), *inner) if isinstance(part, list) and part]
    return max((rows for rows in lists if isinstance(rows[0], dict)), key=len, default=[])


def _is_bulk_action(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and len(value) == 1
        and isinstance(value.get("index", value.get("create")), dict)
    )


def _record(value: Any) -> Record:
    if isinstance(value, Unreadable | list):
        raise _BadRecordError("not a JSON object")
    if not isinstance(value, dict):
        return {"text": _text(value, 0)}
    if isinstance(value.get("_source"), dict):  # a hit from OpenSearch or Elasticsearch
        value = {"_id": value.get("_id")} | value["_source"]
    if isinstance(value.get("keys"), list) and "clicks" in value:
        value = _search_console_keys(value.pop("keys")) | value
    return _flattened(value, "", 1)


def _search_console_keys(keys: list[Any]) -> Record:
    """The API names no dimension: its rows hold them in the order in which they were asked for."""
    named: Record = {}
    for key in (key for key in keys if isinstance(key, str)):
        if re.match(r"https?://", key):
            if "page" in named:
                named.setdefault("query", named["page"])
            named["page"] = key
        elif len(keys) > 2 and re.fullmatch(r"\d{4}-\d\d-\d\d", key):
            named["date"] = key
        else:
            named.setdefault("query", key)
    return named


def _flattened(value: dict[str, Any], prefix: str, depth: int) -> Record:
    if depth > MAX_JSON_DEPTH:
        raise _BadRecordError(_TOO_DEEP)
    record: Record = {}
    for key, item in value.items():
        if isinstance(item, str):
            record[prefix + key] = item
        elif isinstance(item, dict):
            record |= _flattened(item, f"{prefix}{key[:200]}.", depth + 1)
        else:
            record[prefix + key] = _text(item, depth)
    return record


def _text(value: Any, depth: int) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    level = [value]
    while level := [part for part in level if isinstance(part, list | dict)]:
        if (depth := depth + 1) > MAX_JSON_DEPTH:
            raise _BadRecordError(_TOO_DEEP)
        level = [x for part in level for x in (part.values() if isinstance(part, dict) else part)]
    return json.dumps(value, ensure_ascii=False)
