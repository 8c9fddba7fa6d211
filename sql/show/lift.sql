-- One row for each measure of each experiment, the latest first, as people should read it.
select
    format(
        '{}: {}% of users as a control, from {} to {}, in windows of {} days',
        if(is_running, 'Running', 'Ended'),
        printf('%g', 100 * control_share),
        started_at::date,
        counted_to::date,
        printf('%g', window_days)
    ) as heading,
    case measure
        when 'new_item_interactions' then 'Interactions with new items'
        when 'new_item_revenue' then 'Revenue from new items'
        else 'Total revenue'
    end as label,
    printf('%+.1f%%', 100 * lift) as change,
    printf('%+.1f%% to %+.1f%%', 100 * lift_low, 100 * lift_high) as "interval",
    *
from lift
order by experiment desc, measure
