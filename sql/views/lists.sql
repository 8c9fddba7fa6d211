create view user_lists as
select
    listed.user_id,
    listed.rank,
    listed.item_id,
    items.title,
    listed.score,
    listed.predicted_rating,
    listed.reason,
    listed.because_item_id,
    because.title as because_title,
    listed.is_fallback,
    listed.is_promoted
from recommendations as listed
inner join items on listed.item_id = items.item_id
left join items as because on listed.because_item_id = because.item_id;
comment on view user_lists is 'One row for each place in a user''s list, with titles and reasons.';

create macro user_list(id) as table
select * from user_lists where user_id = id::varchar order by rank;
comment on macro table user_list is 'One user''s list, best first.';

create view item_audiences as
select
    audiences.item_id,
    items.title,
    audiences.rank,
    audiences.user_id,
    audiences.score,
    audiences.reason,
    audiences.because_item_id
from audiences
inner join items using (item_id);
comment on view item_audiences is 'One row for each place in an item''s audience, with its title.';

create macro item_audience(id) as table
select * from item_audiences where item_id = id::varchar order by rank;
comment on macro table item_audience is 'One item''s audience, best first.';

create view item_neighbours as
select
    near.item_id,
    items.title,
    near.rank,
    near.similar_item_id,
    others.title as similar_title,
    near.similarity
from similar_items as near
inner join items on near.item_id = items.item_id
inner join items as others on near.similar_item_id = others.item_id;
comment on view item_neighbours is 'One row for each of an item''s nearest known items, with titles.';

create view new_item_exposure as
with listed as (
    select
        item_id,
        count(*) as list_count,
        count(*) filter (where is_promoted) as promoted_count,
        min(rank) as best_rank,
        avg(rank) as mean_rank
    from recommendations
    group by item_id
),

addressed as (
    select item_id, count(*) as audience_size from audiences group by item_id
)

select
    items.item_id,
    items.title,
    coalesce(listed.list_count, 0) as list_count,
    coalesce(listed.promoted_count, 0) as promoted_count,
    listed.best_rank,
    listed.mean_rank,
    coalesce(addressed.audience_size, 0) as audience_size,
    items.is_eligible,
    items.has_evidence,
    items.is_released
from items
left join listed on items.item_id = listed.item_id
left join addressed on items.item_id = addressed.item_id
where items.is_new;
comment on view new_item_exposure is 'One row for each new item: how often and how high it is listed.';

create view unexposed_items as
select
    item_id,
    title,
    case
        when not is_eligible then 'not eligible'
        when not is_released then 'its date added is still to come'
        when not has_evidence then 'no attribute in common with a known item'
        when audience_size = 0 then 'no user has a score for it'
        else 'outranked in every list'
    end as cause,
    is_eligible
from new_item_exposure
where list_count = 0;
comment on view unexposed_items is 'One row for each new item that is in nobody''s list, and why.';
