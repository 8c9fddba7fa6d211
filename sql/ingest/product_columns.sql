-- One row per column on which two buyers of one item agree far more often than any two buyers.
with by_item as (
    select
        name,
        sum(user_count * (user_count - 1)) / (sum(user_count) * (sum(user_count) - 1)) as agreement
    from item_values
    group by name, item_id
    having sum(user_count) > 1
),

by_value as (
    select name, sum(user_count) / sum(sum(user_count)) over (partition by name) as share
    from item_values
    group by name, value
),

by_chance as (
    select name, sum(share * share) as chance from by_value group by name
)

select name
from by_item
join by_chance using (name)
where chance < 1
group by name, chance
having (avg(agreement) - chance) / (1 - chance) >= ?;
