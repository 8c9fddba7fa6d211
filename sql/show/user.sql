select
    format('User {{}}: {{:,}} interactions, {{:,}} likes', user_id, count(is_like), count(*) filter (is_like))
from users
left join (from interactions where user_id = {id}) using (user_id)
where user_id = {id}
group by user_id;

select rank, item_id, title, score, predicted_rating as rating, reason from user_list({id});

select item_id, title, rating, last_at::date as date
from interactions
inner join items using (item_id)
where user_id = {id} and is_like
order by rating desc, count desc, last_at desc, item_id
limit 10;

select group_id, label, like_count, share
from user_favourite_groups
where user_id = {id} and rank <= 3
order by rank;
