-- One row for each user of each experiment: what they did in their windows that have closed.
with windows as (
    select
        experiment,
        user_id,
        arm,
        assigned_time,
        greatest(floor((counted_time - assigned_time) / (window_days * 86400)), 0) as window_count,
        assigned_time + window_count * window_days * 86400 as closed_time
    from assignments
    inner join experiments using (experiment)
)

select
    experiment,
    windows.user_id,
    arm,
    epoch_ms(assigned_time * 1000) as assigned_at,
    window_count::integer as window_count,
    coalesce(sum(interactions), 0)::bigint as new_item_interactions,
    coalesce(sum(revenue::decimal(28, 4)) filter (item_id is not null), 0)::double
        as new_item_revenue,
    coalesce(sum(revenue::decimal(28, 4)), 0)::double as total_revenue
from windows
left join activity
    on windows.user_id = activity.user_id
    and event_time > assigned_time
    and event_time <= closed_time
group by experiment, windows.user_id, arm, assigned_time, window_count
