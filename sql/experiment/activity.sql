-- Count a stretch of time afresh from the log, so that no repeat of a run credits anything twice.
delete from activity where event_time > {since} and event_time <= {now};
delete from launches where until_time <= {since};

insert into activity
with launch_events as (
    select
        log_users.user_id,
        launches.item_id,
        events.event_time,
        events.is_first,
        events.amount
    from events
    inner join log_users using (user_row)
    inner join log_items using (item_code)
    left join launches
        on log_items.item_id = launches.item_id
        and events.event_time <= coalesce(launches.until_time, {now})
),

-- A rolling log forgets a pair's first event, but the record does not.
credited as (
    select distinct user_id, item_id from activity where interactions > 0
)

select
    launch_events.user_id,
    launch_events.item_id,
    event_time,
    count(*) filter (is_first and launch_events.item_id is not null and credited.item_id is null)
        as interactions,
    -- A decimal sum is the same in any order.
    coalesce(sum(try_cast(amount as decimal(18, 4))), 0) as revenue
from launch_events
left join credited
    on launch_events.user_id = credited.user_id and launch_events.item_id = credited.item_id
group by launch_events.user_id, launch_events.item_id, event_time
having interactions > 0 or revenue != 0;
