"""Take a value apart into JSON, arrays and tables, and put it together again, without pickle."""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import to_jsonable_python

from pipelines.runtime.batches import Batches

T = TypeVar("T")


@dataclass
class Packed:
    facts: str = ""
    """JSON, in which an array or a table is its name."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    batches: dict[str, Batches] = field(default_factory=dict)


def pack(value: object) -> Packed:
    """`value` is made of dataclasses, settings, lists, dictionaries, arrays and tables."""
    packed = Packed()

    def set_aside(part: Any) -> object:
        if isinstance(part, pd.DataFrame):
            packed.tables[name := str(len(packed.tables))] = part
            return {"$table": name}
        if isinstance(part, Batches):
            packed.batches[name := str(len(packed.batches))] = part
            return {"$batches": name}
        if isinstance(part, np.ndarray):
            packed.arrays[name := str(len(packed.arrays))] = np.asarray(part, order="C")
            return {"$array": name}
        return part.item()  # A NumPy scalar.

    packed.facts = json.dumps(to_jsonable_python(value, fallback=set_aside))
    return packed


def unpack(packed: Packed, kind: type[T]) -> T:
    """Only the classes that `kind` declares are built, whatever the facts say."""

    def put_back(part: dict[str, Any]) -> object:
        match part:
            case {"$table": name}:
                return packed.tables[name]
            case {"$batches": name}:
                return packed.batches[name]
            case {"$array": name}:
                return packed.arrays[name]
        return part

    return _reader(kind).validate_python([json.loads(packed.facts, object_hook=put_back)])[0]  # type: ignore[arg-type]


@cache
def _reader(kind: Any) -> TypeAdapter[Any]:
    # In a list, since pydantic takes no settings for a dataclass itself.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))
