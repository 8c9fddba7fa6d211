-- Offenders: a member of an audience who fails --eligible-users, or is in the control arm.
select user_id, item_id
from audiences
semi join (from users where not is_eligible or arm = 'control') using (user_id)
