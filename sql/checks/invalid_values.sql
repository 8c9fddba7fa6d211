-- Offenders: a missing reason, a score or rating that is not a number, a similarity outside 0 to 1.
select item_id from recommendations
where isfinite(score) is not true or not isfinite(predicted_rating) or reason is null
union all
select item_id from audiences where isfinite(score) is not true or reason is null
union all
select item_id from default_list where isfinite(score) is not true or reason is null
union all
select item_id from similar_items where (similarity between 0 and 1) is not true
