-- Offenders: an eligible new item in fewer lists than --min-exposure.
select item_id
from new_item_exposure, run_info
where min_exposure > 0 and is_eligible and is_released and list_count < min_exposure
