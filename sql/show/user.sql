select format('User {{}}: {{:,}} interactions, {{:,}} likes', user_id, interaction_count, like_count)
from users
where user_id = {id};

select rank, item_id, title, score, predicted_rating as rating, reason from user_list({id});

select item_id, title, rating, last_at::date as date
from interactions
inner join items using (item_id)
where user_id = {id} and is_like
order by rating desc, count desc, last_at desc, item_id
limit 10;

select group_id, label, like_count, share
from user_favourite_groups
where user_id = {id}
order by like_count desc, group_id
limit 3;
