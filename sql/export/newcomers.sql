-- One row for each user who has no history, but a list from their attributes.
insert into users by name
select
    user_id,
    0 as interaction_count,
    0 as like_count,
    (select max(user_code) from users) + row_number() over (order by user_id) as user_code,
    arm
from new_newcomers;
