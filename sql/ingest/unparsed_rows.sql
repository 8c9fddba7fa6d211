-- One row per record that the CSV reader passed over. It reports some of them more than once.
select line as record, min(error_type::varchar) as kind, left(trim(min(csv_line), chr(10)), 1000) as text
from {errors}
group by line;
