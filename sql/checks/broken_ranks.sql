-- Offenders: a list or audience that is too long, or whose ranks are not 1, 2, 3 and so on.
with rankings as (
    select user_id as owner, count(*) as length, max(rank) as last, sum(rank) as total, top as room
    from recommendations, run_info
    group by user_id, top
    union all
    select item_id, count(*), max(rank), sum(rank), audience_size
    from audiences, run_info
    group by item_id, audience_size
    union all
    select 'default_list', count(*), max(rank), sum(rank), top
    from default_list, run_info
    group by top
)

select owner from rankings
where length > room or last != length or total != length * (length + 1) // 2
