-- One row per row of the log, typed, in the files' order. A role that the log lacks is null.
create or replace view stg_events as
with typed as (
    select
        *,
        {user} as user_id,
        {item} as item_id,
        {rating} as rating_value,
        {count} as count_value,
        {time} as seconds,
        {event} as event_type
    from (select *{absent} from raw)
),

bounded as (
    select * replace (
        finite(try_cast(rating_value as float)) as rating_value,
        finite(try_cast(count_value as float)) as count_value,
        case when {time_is_sure} then real_time(seconds) end as seconds
    )
    from typed
)

select
    {others}user_id,
    item_id,
    event_type,
    rating_value as rating,
    count_value as count,
    seconds as time,
    case
        when rating_value is null then case when not is_missing(raw_rating::varchar) then 1 end
    end as has_bad_rating,
    case
        when count_value is null then case when not is_missing(raw_count::varchar) then 1 end
    end as has_bad_count,
    case
        when seconds is null then case when not is_missing(raw_time::varchar) then 1 end
    end as has_bad_time,
    concat_ws(', ', raw_user, raw_item, raw_rating, raw_count, raw_time, raw_event) as text
from bounded;
