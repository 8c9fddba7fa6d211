create view data_quality as
select stage as area, coalesce(measure, 'note') as measure, value, note as detail
from internal.findings
union all
select
    'column ' || column_name,
    'missing_values',
    missing_count,
    coalesce('Read as ' || kind || '.', 'Left out: ' || left_out)
from catalogue_columns
union all
select 'catalogue', 'new_items_without_evidence', count(*), null
from items
where is_new and not has_evidence
union all
select 'checks', check_name, offending_rows, null from checks;
comment on view data_quality is
    'One row for each count and note of the stages, each catalogue column, and each output check.';
