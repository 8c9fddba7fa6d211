-- Offenders: the first two rows that differ, for the first id that has such rows.
with versions as (
    select item_id, min(position) as position
    from usable
    where item_id in (select item_id from usable group by item_id having count(*) > 1)
    group by {cells}
)

select item_id, min(position, 2) as positions, count(*) over () as id_count
from versions
group by item_id
having count(*) > 1
order by min(position)
limit 1;
