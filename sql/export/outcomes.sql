-- One row for each rank of each earlier run's lists, or audiences. Neither ever holds a pair that
-- has been touched, so any interaction with a pair came later, whether or not the log has times.
insert into internal.{table}
with offered as not materialized (
    {offered}
),

-- Most of the log is about items that were never offered.
touched as (
    select user_id, item_id, is_like
    from internal.pairs
    inner join (from items where item_id in (select item_id from offered)) using (item_code)
    inner join users using (user_code)
),

-- An interaction is credited once, to the last run that offered the pair.
credited as (
    select max(run) as run, arg_max(rank, run) as rank, is_like
    from offered
    inner join touched using (user_id, item_id)
    group by user_id, item_id, is_like
),

hits as (
    select run, rank, count(*) as hit_count, count(*) filter (is_like) as like_count
    from credited
    group by run, rank
),

places as (
    select run, rank, count(*) as place_count from offered group by run, rank
)

select [{run_ids}][run], rank, place_count, coalesce(hit_count, 0), coalesce(like_count, 0)
from places
left join hits using (run, rank)
order by run, rank;
