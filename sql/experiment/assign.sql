update experiments
set counted_time = {now}, has_amounts = {has_amounts}
where is_running;

-- Another share or seed moves users between the arms, so it starts another experiment. One that
-- was stopped can go on if the log has not moved since, so a mistyped command costs nothing.
delete from experiments where counted_time = started_time;
delete from assignments where experiment not in (select experiment from experiments);
update experiments
set
    is_running = control_share = {share} and seed = {seed} and counted_time = {now}
        and experiment = (select max(experiment) from experiments),
    window_days = {window_days};

insert into experiments
select
    (select coalesce(max(experiment), 0) + 1 from experiments),
    {share}, {seed}, {now}, {now}, true, {has_amounts}, {window_days}
where {share} > 0 and not exists (from experiments where is_running);

insert into assignments
with running as (
    select experiment from experiments where is_running
)

select experiment, user_id, if(is_control, 'control', 'treatment'), {now}
from running, listed_users
where user_id not in (select user_id from assignments inner join running using (experiment));
