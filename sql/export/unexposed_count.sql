select count(*) from new_item_exposure where list_count = 0 and is_eligible and is_released
