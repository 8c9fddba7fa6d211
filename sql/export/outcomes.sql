-- One row for each rank of each earlier run's lists, or audiences. Neither ever holds a pair that
-- has been touched, so any interaction with a pair came later, whether or not the log has times.
insert into internal.{table}
with offered as not materialized (
    {offered}
),

-- Most of the log is about items that were never offered.
touched as (
    select user_id, item_id, is_like
    from interactions
    where item_id in (select item_id from offered)
),

-- An interaction is credited once, to the last run that offered the pair.
credited as (
    select max(run_id) as run_id, arg_max(rank, run_id) as rank, is_like
    from offered
    inner join touched using (user_id, item_id)
    group by user_id, item_id, is_like
),

hits as (
    select run_id, rank, count(*) as hit_count, count(*) filter (is_like) as like_count
    from credited
    group by run_id, rank
),

places as (
    select run_id, rank, count(*) as place_count from offered group by run_id, rank
)

select run_id, rank, place_count, coalesce(hit_count, 0), coalesce(like_count, 0)
from places
left join hits using (run_id, rank)
order by run_id, rank;
