-- Offenders: a user in more audiences than --max-audiences.
select user_id
from audiences, run_info
where max_audiences is not null
group by user_id, max_audiences
having count(*) > max_audiences
