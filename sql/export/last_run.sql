-- One row: the bans and the usable columns of a published run.
select
    (select count(*) from never_show) as ban_count,
    (select map(list(column_name), list(kind)) from catalogue_columns where kind is not null) as kinds
