"""Give the log's columns their roles: by name first, and by their values where names fall short."""

from collections.abc import Sequence

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.log.lookalikes import CLICK, find_lookalikes
from firstlight.tasks.ingest.readers.nested import opened_up
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.roles import Role
from firstlight.tasks.ingest.schema.spellings import Column, as_times
from firstlight.tasks.ingest.settings import LogSettings

_ROLES = (
    *(roles.USER, roles.ITEM, roles.RATING, roles.COUNT, roles.TIME, roles.EVENT),
    *(CLICK, roles.AMOUNT, roles.ORDER, roles.STATUS),
)
_AGREEING_SHARE = 0.99
# A date in the shop's zone and a moment in UTC can lie this far apart.
_SAME_DAY_SECONDS = 38 * 3_600


def is_log_header(cells: Sequence[str], settings: LogSettings) -> bool:
    return all(id_columns(role, cells, settings) for role in (roles.USER, roles.ITEM))


def id_columns(role: Role, columns: Sequence[str], settings: LogSettings) -> list[str]:
    """Return the columns that the user's choice, or else the usual names, give to a role."""
    chosen = getattr(settings, f"{role.name}_column")
    return roles.same_named(chosen, columns) if chosen else role.fitting(columns)


def open_nested(table: Table, settings: LogSettings) -> None:
    """Look inside objects and arrays, if the user or the items are not in columns of their own."""

    def has_item(names: Sequence[str]) -> bool:
        return bool(id_columns(roles.ITEM, names, settings))

    items = id_columns(roles.ITEM, table.columns, settings)
    is_flat = items and not any(roles.words(name).endswith("s") for name in items)
    if not is_flat or not id_columns(roles.USER, table.columns, settings):
        table.parts = [opened_up(table.db, part, has_item) for part in table.parts]


def choose_columns(table: Table, settings: LogSettings) -> dict[str, str]:
    """Return a column for each role that the log has. Further statuses are `status_2` and so on."""
    chosen = {role: getattr(settings, f"{role.name}_column") for role in _ROLES}
    names, label = table.columns, table.source.label
    found: dict[str, str] = {}

    def free() -> list[str]:
        return [name for name in names if name not in found.values()]

    # The user's choices go first, so that no other role claims their columns by name.
    for role in sorted(_ROLES, key=lambda role: chosen[role] is None):
        columns = free()
        if chosen[role] is None and role is roles.STATUS:
            statuses = sorted(roles.STATUS.fitting(columns) + roles.UNDONE.fitting(columns))
            found |= {f"status_{n}" if n > 1 else "status": s for n, s in enumerate(statuses, 1)}
            continue
        if chosen[role] is None and len(fitting := role.fitting(columns)) > 1:
            columns = _settled(table, role, sorted(fitting), settings)
        flag = f"--{role.name}-column"
        if column := roles.find_role(role, columns, chosen[role], flag, label):
            found[role.name] = column
    # An export whose columns start with "Lineitem" calls the order's number its name.
    has_lines = roles.words(found["item"]).replace("_", "").startswith("lineitem")
    if has_lines and chosen[roles.ORDER] is None and (named := roles.same_named("name", free())):
        found.setdefault("order", named[0])
    found |= find_lookalikes(table, free(), set(found), settings)
    if settings.event_weights and "event" not in found:
        raise InputError(
            f"{label}: --event-weights needs a column of event types. Name it with --event-column."
        )
    order = [role.name for role in _ROLES]
    return dict(sorted(found.items(), key=lambda each: order.index(each[0].split("_")[0])))


def _settled(table: Table, role: Role, names: list[str], settings: LogSettings) -> list[str]:
    """Narrow down columns whose names fit a role equally. An empty one drops out."""
    if role is roles.ORDER:
        return names[:1]
    columns = table.peek(names)
    if role is roles.TIME:
        return _finest_time(columns, settings) or names
    first = columns[names[0]]
    cells = {name: f"as_id({column.text})" for name, column in columns.items()}
    counts = first.aggregate(", ".join(f"count({cell})" for cell in cells.values()))
    filled = [name for name, count in zip(names, counts, strict=True) if count] or names[:1]

    def agrees(name: str) -> bool:
        one, other = cells[filled[0]], cells[name]
        return bool(first.aggregate(f"avg(({one} is not distinct from {other})::int)")[0] == 1)

    if all(map(agrees, filled[1:])):
        return filled[:1]
    # The lists do not depend on amounts, so doubt about those is no reason to stop.
    return [] if role is roles.AMOUNT else filled


def _finest_time(columns: dict[str, Column], settings: LogSettings) -> list[str]:
    """Of the columns that hold dates, return the one with most distinct times, if all agree."""
    first = next(iter(columns.values()))
    readings = {name: as_times(column, settings) for name, column in columns.items()}
    seconds = {
        name: f"real_time({each.sql})" for name, each in readings.items() if each.is_plausible
    }
    sizes = {
        name: first.aggregate(
            f"count({sql}), count(distinct {sql}) + bool_or({sql} % 86400 <> 0)::int"
        )
        for name, sql in seconds.items()
    }
    most = max((count for count, _ in sizes.values()), default=0)
    dated = [name for name, (count, _) in sizes.items() if 0 < count >= _AGREEING_SHARE * most]
    # A column that could be day-first or month-first gives way to one that is sure.
    dated = [name for name in dated if not readings[name].doubt] or dated
    dated.sort(key=lambda name: -sizes[name][1])

    def agrees(name: str) -> bool:
        is_near = f"abs({seconds[dated[0]]} - {seconds[name]}) <= {_SAME_DAY_SECONDS}"
        return bool(first.aggregate(f"coalesce(avg(({is_near})::int), 0)")[0] >= _AGREEING_SHARE)

    return dated[:1] if all(map(agrees, dated[1:])) else dated
