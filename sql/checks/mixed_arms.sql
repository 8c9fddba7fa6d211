-- Offenders: a row that is not of its user's arm, or a control's row with something personal in it.
with control as (
    select user_id from users where arm = 'control'
)

select user_id, item_id from recommendations semi join control using (user_id)
where arm != 'control' or not is_fallback or is_promoted
union all
select user_id, item_id from recommendations anti join control using (user_id)
where arm != 'treatment'
