-- One row for each of the last earlier runs.
select lists.*, audiences.hit_count as audience_hit_count
from outcomes_by_run as lists
left join audience_outcomes as audiences using (run_id)
order by run_id desc
limit 10
