-- One row per id and key: its latest value, or all those that tie for latest.
with latest as (
    select row, key, value
    from cells
    where key is not null
    qualify time = max(time) over (partition by row, key)
)

select row, key, string_agg(distinct value, '|' order by value) as value
from latest
group by row, key;
