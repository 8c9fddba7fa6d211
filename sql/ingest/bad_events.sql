-- Offenders: rows of the log that cannot be used. A row that is wholly blank is not one, and nor
-- is a guest's.
with numbered as (
    select *, row_number() over () - 1 as position from stg_events
),

judged as (
    select
        position,
        text,
        case
            when trimmed(item_id) is null and {needs_item} and is_total(user_id) then 'the row is a total'
            when trimmed(item_id) is null and {needs_item} then 'the item id is empty'
            when greatest(strlen(user_id), strlen(item_id)) > {max_id_bytes}
                then 'an id is over the limit of {max_id_bytes} bytes'
            when has_bad_rating then 'the rating is not a number'
            when has_bad_count then 'the count is not a number'
            when has_bad_time then 'the time is not a date such as 2024-01-31 or epoch seconds'
        end as cause
    from numbered
    where regexp_matches(text, '[^,\s\p{{Zs}}]')
)

select position, cause, left(text, 1000) as text from judged where cause is not null
