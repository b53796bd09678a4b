"""Runs inside a sandbox, ahead of the code under test. Monty must be able to run it too."""

import json as _memlens_json
from typing import Any

_memlens_printed: list[str] = []
_memlens_reached: set[int] = set()


def memlens_reach(place: int) -> None:
    _memlens_reached.add(place)


def print(*values: Any, **_options: Any) -> None:
    _memlens_printed.append(" ".join([str(value) for value in values]))


class Record:
    def __init__(self, **fields: Any) -> None:
        self._memlens_fields = list(fields)
        for name, value in fields.items():
            setattr(self, name, value)


def _memlens_plain(value: Any) -> Any:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, (int, float)):
        return value if abs(value) < 1e300 else repr(value)
    if isinstance(value, list):
        return [_memlens_plain(item) for item in value]
    if isinstance(value, tuple):
        return {"(tuple)": _memlens_plain(list(value))}
    if isinstance(value, (set, frozenset)):
        return {"(set)": sorted([repr(item) for item in value])}
    if isinstance(value, dict):
        return {repr(key): _memlens_plain(item) for key, item in value.items()}
    if hasattr(value, "__next__"):
        return {"(iterator)": [_memlens_plain(item) for _, item in zip(range(500), value)]}  # noqa: B905
    if hasattr(value, "__dict__") and not callable(value):
        return _memlens_plain(dict(value.__dict__))
    if isinstance(value, Record):
        return _memlens_plain({name: getattr(value, name) for name in value._memlens_fields})
    if " at 0x" in repr(value):
        raise NotImplementedError("its result cannot be compared")
    return {"(value)": repr(value)}


def _memlens_observe(function: Any, arguments: Any, named: Any) -> str:
    _memlens_printed.clear()
    try:
        before = _memlens_plain([*arguments, *named.values()])
        result = _memlens_plain(function(*arguments, **named))
        after = _memlens_plain([*arguments, *named.values()])
        changed = None if after == before else after
        answer = {"result": result, "changed": changed, "printed": _memlens_printed}
    except Exception as error:
        answer = {"error": type(error).__name__, "message": str(error)[:100]}
    if _memlens_reached:
        answer["reached"] = list(_memlens_reached)
    return _memlens_json.dumps(answer)
