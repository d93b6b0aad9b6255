"""The catalogue as tables that the SQL can join."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlglot import exp

from pipelines.cohort.request import Request
from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS, Variable, variable_named
from pipelines.config.eicu import EICU_NAMES
from pipelines.config.items import (
    GAS_DELAY_MINUTES,
    ITEM_ROLES,
    ITEM_UNITS,
    LAB_DELAY_MINUTES,
    SPECIMEN_ITEMIDS,
    delay_of,
)
from pipelines.config.omop import CONCEPTS, OF_A_GAS_ANALYSER, UNITS
from pipelines.config.units import Unit, plain_unit


def catalogue_tables(
    read: Sequence[Variable], request: Request
) -> dict[str, Callable[[], exp.Select]]:
    """`read` are the variables that the statement reads. A table is made only if it is used."""
    stated, groups = request.units, request.task.must_be_recorded if request.task else ()
    concepts = {
        id: name for own in (CONCEPTS, request.concepts) for name in own for id in own[name]
    }
    known = [*(VARIABLES | {each.name: each for each in read}).values()]
    return {
        "catalogue_read": _table("variable:TEXT", [(each.name,) for each in read]),
        "catalogue_eicu": _table(
            "place:TEXT name:TEXT variable:TEXT", [(*k, v) for k, v in EICU_NAMES.items()]
        ),
        "catalogue_concepts": _table(
            "concept_id:BIGINT variable:TEXT delay_minutes:BIGINT",
            [(id, name, _delay(name)) for id, name in concepts.items()],
        ),
        "catalogue_unit_concepts": _table(
            "concept_id:BIGINT unit:TEXT", [(id, plain_unit(unit)) for id, unit in UNITS.items()]
        ),
        "catalogue_label_inputs": _table(
            "input_group:BIGINT variable:TEXT",
            [(number, name) for number, group in enumerate(groups) for name in group],
        ),
        "catalogue_items": _table(
            "itemid:BIGINT variable:TEXT unit:TEXT role:TEXT delay_minutes:BIGINT",
            [_item(*each) for each in items_of(read)],
        ),
        "catalogue_all_items": _table(
            "itemid:BIGINT variable:TEXT",
            [(id, name or "specimen") for id, name in dict(items_of(known)).items()],
        ),
        "catalogue_parameters": _table(
            "parameter:TEXT variable:TEXT",
            [(name.lower(), each.name) for each in read for name in each.challenge],
        ),
        "catalogue_units": _table(
            "variable:TEXT unit:TEXT factor:DOUBLE zero:DOUBLE",
            [
                (each.name, spelt, unit.factor, unit.zero)
                for each in known
                for spelt, unit in each.all_units.items()
            ],
        ),
        "catalogue_variables": _table(
            "variable:TEXT low:DOUBLE high:DOUBLE low_is_valid:BOOLEAN high_is_valid:BOOLEAN "
            "is_vital_sign:BOOLEAN is_amount:BOOLEAN usual_low:DOUBLE usual_high:DOUBLE "
            "scale_low:DOUBLE scale_high:DOUBLE scale_factor:DOUBLE scale_zero:DOUBLE "
            "stated_factor:DOUBLE stated_zero:DOUBLE has_stated_unit:BOOLEAN",
            [_described(each, stated.get(each.name)) for each in known],
        ),
    }


def items_of(read: Sequence[Variable]) -> list[tuple[int, str | None]]:
    """Each itemid to read, and its variable."""
    items = [(id, each.name) for each in read for id in each.itemids]
    has_gas = any(ITEM_ROLES.get(id) == "arterial" for id, _ in items)
    return [*items, *((id, None) for id in SPECIMEN_ITEMIDS if has_gas)]


def _item(itemid: int, variable: str | None) -> tuple[object, ...]:
    """A user's own variable takes an item's rows as they stand."""
    is_own = variable is not None and variable not in VARIABLES
    role = "value" if is_own else ITEM_ROLES.get(itemid, "value")
    return itemid, variable, plain_unit(ITEM_UNITS.get(itemid, "")) or None, role, delay_of(itemid)


def _delay(name: str) -> int:
    """The minutes that a variable's result takes, in a source that has no items to tell by."""
    if name in OF_A_GAS_ANALYSER:
        return GAS_DELAY_MINUTES
    variable = variable_named(name)
    return LAB_DELAY_MINUTES if variable.lab and not variable.is_treatment else 0


def _described(variable: Variable, stated: str | None) -> tuple[object, ...]:
    scale = variable.units[0] if variable.other_scale else Unit("")
    unit = variable.all_units[plain_unit(stated)] if stated else Unit("")
    return (
        *(variable.name, variable.low, variable.high),
        *(variable.closed == "both", variable.closed != "neither"),
        *(variable.name in VITAL_SIGNS, variable.is_amount),
        *(variable.usual or (None, None)),
        *(variable.other_scale or (None, None)),
        *(scale.factor, scale.zero, unit.factor, unit.zero, bool(stated)),
    )


def _table(columns: str, rows: Sequence[tuple[object, ...]]) -> Callable[[], exp.Select]:
    return partial(_values, columns, rows)


def _values(columns: str, rows: Sequence[tuple[object, ...]]) -> exp.Select:
    """Typed by casts, since each engine has its own view of a literal."""
    kinds = dict(each.split(":") for each in columns.split())
    # As text, a fraction keeps all its digits on its way to a double.
    spelt = [tuple(_spelt(*each) for each in zip(row, kinds.values(), strict=True)) for row in rows]
    cast = [
        exp.cast(exp.column(name), kind, dialect="duckdb").as_(name) for name, kind in kinds.items()
    ]
    table = exp.select(*cast).from_(
        exp.values(spelt or [(None,) * len(kinds)], "constants", list(kinds))
    )
    return table if rows else table.where("FALSE")


def _spelt(value: object, kind: str) -> object:
    return repr(value) if kind == "DOUBLE" and value is not None else value
