-- The user is the unit, since it is users that were assigned, whether or not they saw a list. An
-- arm's rate is its total over its windows, with the delta method's variance for such a ratio.
-- The interval is taken on the logarithm of the rates' ratio, which copes better with skew.
-- There is no `if` here, because DuckDB 1.0 cannot find it in a stored view.
create view lift as
with measures as (
    select
        unnest(['new_item_interactions', 'new_item_revenue', 'total_revenue']) as measure,
        unnest(['interactions with new items', 'revenue from new items', 'total revenue']) as noun
),

outcomes as (
    select
        experiment,
        measure,
        arm,
        window_count,
        case measure
            when 'new_item_interactions' then new_item_interactions
            when 'new_item_revenue' then new_item_revenue
            else total_revenue
        end as total,
        sum(total) over same_arm / nullif(sum(window_count) over same_arm, 0) as rate
    from experiment_users, measures
    window same_arm as (partition by experiment, measure, arm)
),

arms as (
    select
        experiment,
        measure,
        arm,
        count(*) as assigned,
        count(*) filter (window_count > 0) as users,
        count(*) filter (total != 0) as responders,
        any_value(rate) as arm_rate,
        sum((total - rate * window_count) ** 2) / nullif(sum(window_count) * sum(total), 0)
            / nullif(arm_rate, 0) * users / nullif(users - 1, 0) as relative_variance
    from outcomes
    group by experiment, measure, arm
),

compared as (
    select
        experiment,
        measure,
        sum(assigned) as all_assigned,
        coalesce(sum(assigned) filter (arm = 'control'), 0) as control_assigned,
        coalesce(sum(users) filter (arm = 'treatment'), 0)::bigint as treatment_users,
        coalesce(sum(users) filter (arm = 'control'), 0)::bigint as control_users,
        any_value(arm_rate) filter (arm = 'treatment') as treatment_rate,
        any_value(arm_rate) filter (arm = 'control') as control_rate,
        sum(responders) as all_responders,
        sqrt(sum(relative_variance)) as standard_error
    from arms
    group by experiment, measure
),

judged as (
    select
        *,
        treatment_users + control_users as all_users,
        -- Chance strays further than 3.29 deviations once in a thousand experiments.
        abs(control_assigned - all_assigned * control_share) - 1
            <= 3.29 * sqrt(all_assigned * control_share * (1 - control_share))
            as arms_have_right_sizes,
        -- The normal curve fits once the smaller arm can expect about 20 users who responded.
        20 / nullif(all_responders * least(control_share, 1 - control_share), 0) as shortfall,
        case
            when shortfall <= 1 and treatment_rate > 0 and control_rate > 0
                then treatment_rate / control_rate
        end as ratio,
        ratio - 1 as lift,
        ratio * exp(-1.96 * standard_error) - 1 as lift_low,
        ratio * exp(1.96 * standard_error) - 1 as lift_high,
        -- A true lift of 10% shows four times in five when it is 2.8 standard errors.
        greatest(shortfall, (2.8 * standard_error / ln(1.1)) ** 2) as times_needed,
        ceil(all_users * times_needed)::bigint as users_needed
    from compared
    inner join internal.experiments using (experiment)
    inner join measures using (measure)
    where has_amounts or measure = 'new_item_interactions'
),

worded as (
    select
        *,
        printf('from %+.1f%% to %+.1f%%', 100 * lift_low, 100 * lift_high) as span,
        format(
            'To show a lift of 10% takes about {} times as much data, such as {:,} users in all.',
            printf(
                case when times_needed < 10 then '%.1f' else '%.0f' end,
                ceil(10 * times_needed) / 10
            ),
            round(users_needed, 1 - floor(log10(users_needed))::integer)::bigint
        ) as advice
    from judged
)

select
    experiment,
    measure,
    lift,
    lift_low,
    lift_high,
    case
        when not arms_have_right_sizes then format(
            'Do not trust this result: the control has {:,} of {:,} users, where about {:,} were '
            || 'expected. Check that nothing upstream drops or renames the users of one arm.',
            control_assigned::bigint, all_assigned::bigint, (all_assigned * control_share)::bigint
        )
        when all_users = 0 and not is_running then 'It ended before its first window had closed.'
        when all_users = 0 then printf(
            'Too little data: the first window of %g days has not closed. The log must grow by '
            || 'another %g days.',
            window_days, ceil(10 * (window_days - (counted_time - started_time) / 86400)) / 10
        )
        when all_responders = 0 then 'Too little data: no user has any ' || noun || ' yet.'
        when shortfall > 1 then format(
            'Too little data: users with any {} number only {:,}. {}',
            noun, all_responders::bigint, advice
        )
        when lift_low is null
            then 'One arm has no ' || noun || ', so there is no ratio. Compare the two rates.'
        when lift_low > 0 or lift_high < 0 then printf(
            'The lists %s %s by %.1f%%. The 95%% interval runs %s.',
            case when lift > 0 then 'raised' else 'lowered' end, noun, 100 * abs(lift), span
        )
        when times_needed > 1 then format(
            'Too little data to tell: the change in {} may be anywhere {}. {}', noun, span, advice
        )
        else format('The lists made no clear difference to {}: the change lies {}.', noun, span)
    end as verdict,
    treatment_rate,
    control_rate,
    treatment_users,
    control_users,
    users_needed,
    arms_have_right_sizes,
    control_share,
    window_days,
    epoch_ms(started_time * 1000) as started_at,
    epoch_ms(counted_time * 1000) as counted_to,
    is_running
from worded
order by experiment desc, measure;
comment on view lift is
    'One row for each measure of each --control-share experiment: what the lists changed, with a 95% interval.';
