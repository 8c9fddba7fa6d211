-- One row for each rank of an earlier run. A list never holds an item that its user has touched,
-- so any interaction with a listed item came later, whether or not the log has times.
insert into internal.hits
with listed as (
    select user_id, rank, item_id from {lists}
),

-- Most of the log is about items that were never listed.
touched as (
    select user_id, item_id, is_like
    from interactions
    where item_id in (select item_id from listed)
)

select
    {run_id} as run_id,
    listed.rank,
    count(*) as recommendation_count,
    count(touched.is_like) as hit_count,
    count(*) filter (touched.is_like) as like_count
from listed
left join touched on listed.user_id = touched.user_id and listed.item_id = touched.item_id
group by listed.rank
order by listed.rank;
