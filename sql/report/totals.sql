-- One row: the settings, and the figures at the top of the report.
with new_items as (
    select
        count(*) as new_items,
        count(*) filter (list_count > 0) as shown_items,
        count(*) filter (list_count = 0 and is_eligible) as unshown_items,
        count(*) filter (not is_eligible) as ineligible_items,
        min(list_count) filter (is_eligible) as fewest_lists
    from exposure
),

lists as (
    select count(*) as recommendations, count(*) filter (rank = 1) as listed_users
    from recommendations
)

select *, (select count(*) from groups) as groups, (select count(*) from rules) as rules
from run_info, new_items, lists
