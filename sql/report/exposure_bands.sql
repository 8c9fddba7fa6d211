-- One row for the items in no list, then one for each band of list counts from the emptiest item's
-- to the fullest's: 1 to 4, 5 to 9, 10 to 19, 20 to 49, and so on.
with starts as (
    select (10 ** power)::bigint * step as low
    from range(10) as powers (power), unnest([1, 2, 5]) as steps (step)
    where low != 2
),

bands as (
    select low, lead(low) over (order by low) - 1 as high from (from starts union all select 0)
),

counts as (
    select list_count from exposure where is_eligible
)

select
    if(low = 0, 'In no list', format('In {:,} to {:,} lists', low, high)) as band,
    (select count(*) from counts where list_count between low and high) as items
from bands
where
    low = 0
    or high >= (select min(list_count) from counts where list_count > 0)
    and low <= (select max(list_count) from counts)
order by low
