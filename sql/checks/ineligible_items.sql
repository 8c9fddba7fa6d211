-- Offenders: a listed item, or one with an audience, that is unknown or not eligible.
select item_id from recommendations
union
select item_id from audiences
union
select item_id from default_list
except
select item_id from items where is_eligible
