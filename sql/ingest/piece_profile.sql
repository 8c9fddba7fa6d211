-- One row: what a column's distinct known cells look like once they are cut at a separator.
with cells as (
    select distinct string_split({cell}, {separator}) as pieces from {relation}
),

pieces as (
    select trim(unnest(pieces)) as piece, len(pieces) as cell_size from cells
),

counted as (
    select piece, cell_size, count(*) over (partition by piece) as cell_count from pieces
)

select
    avg(word_count(piece)) as mean_words,
    avg((cell_count > 1)::integer) as shared_share,
    avg((cell_size = 2)::integer) as pair_share
from counted
where cell_size > 1;
