create view contents as
with objects as (
    select database_name, schema_name, table_name as name, 'table' as type, comment
    from duckdb_tables()
    union all
    select database_name, schema_name, view_name, 'view', comment
    from duckdb_views()
    where not internal
    union all
    select
        database_name,
        schema_name,
        function_name || '(' || array_to_string(parameters, ', ') || ')',
        'macro',
        comment
    from duckdb_functions()
    where not internal
)

select name, type, comment
from objects
where database_name = current_database() and schema_name = 'main'
order by name;
comment on view contents is 'One row for each table, view and macro of this file.';
