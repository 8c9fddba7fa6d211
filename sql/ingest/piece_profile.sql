-- One row per column: what its distinct known cells look like once they are cut at a separator.
with cut as (
    select position, string_split(cell, {separator}) as pieces from cells
),

pieces as (
    select position, trim(unnest(pieces)) as piece, len(pieces) as cell_size from cut
),

counted as (
    select position, piece, cell_size, count(*) over (partition by position, piece) as cell_count
    from pieces
)

select
    position,
    avg(word_count(piece)) as mean_words,
    avg((cell_count > 1)::integer) as shared_share,
    avg((cell_size = 2)::integer) as pair_share
from counted
where cell_size > 1
group by position;
