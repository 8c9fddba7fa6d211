create table internal.findings as from new_findings;
comment on table internal.findings is 'The stages'' counts and notes, for data_quality.';

create table catalogue_columns as
with new_rows as (
    from catalogue where item_id in (select item_id from items where is_new)
),

all_gaps as (
    unpivot (select count(*) - count(columns(*)) as '\0' from catalogue)
    on columns(*) into name column_name value missing_count
),

new_gaps as (
    unpivot (select count(*) - count(columns(*)) as '\0' from new_rows)
    on columns(*) into name column_name value missing_new_count
)

select column_name, kind, left_out, missing_count, missing_new_count
from new_columns
left join all_gaps using (column_name)
left join new_gaps using (column_name)
order by column_name;
comment on table catalogue_columns is
    'One row for each column of the catalogue: how the models read it, and how often it is empty.';
