select count(*) from unexposed_items where is_eligible
