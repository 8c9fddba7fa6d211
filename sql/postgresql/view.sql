-- The planner skips the side that is not current, and uses the other's indexes.
create or replace view {view} as
select (select run_id from {pointer}) as run_id, {columns}
from (
    select 'a' as side, {columns} from {side_a}
    union all
    select 'b' as side, {columns} from {side_b}
) as sides
where side = (select side from {pointer})
