insert into changes
with kept as (
    -- One join gives all four counts, where list_changes would need two.
    select count(*) as pairs, count(*) filter (now.rank = before.rank) as in_place
    from recommendations as now
    inner join internal.previous_lists as before using (user_id, item_id)
),

list_counts as (
    select
        unnest(['added', 'dropped', 'moved', 'unchanged']) as change,
        unnest([
            (select count(*) from recommendations) - pairs,
            (select count(*) from internal.previous_lists) - pairs,
            pairs - in_place,
            in_place
        ]) as row_count
    from kept
)

select {run_id}, 'recommendations ' || change as change, row_count from list_counts
union all
select {run_id}, 'items ' || change, count(*) from item_changes group by change
order by change;
