-- One row: what the known items' cells of a text column look like.
with spellings as (
    -- The start of a cell shows its form, and long text would cost much to scan.
    select
        left({cell}, 300) as cell,
        is_bracketed({cell}) as is_bracketed,
        count(*) as weight
    from {relation}
    group by {cell}
),

filled as (
    select cell, is_bracketed, weight, weight / sum(weight) over () as share
    from spellings
    where not is_missing(cell)
)

select
    coalesce(sum(weight), 0)::bigint as n_filled,
    count(*) as n_distinct,
    sum(share * word_count(cell)) as mean_words,
    sum(share * (as_flag(cell) is not null)::integer) as flag_share,
    sum(share * regexp_matches(cell, '\d')::integer) as digit_share,
    sum(share * is_bracketed::integer) as bracket_share,
    sum(share * regexp_matches(
        cell, '(?i)^(([a-z]+:)?//|www\.)\S|^\S+\.(jpe?g|png|gif|webp|svg|pdf|html?)$'
    )::integer) as link_share,
    sum(share * regexp_matches(
        cell, '^[\[{{(]?\s*(-?\d+(\.\d*)?([eE][-+]?\d+)?(\s*[,;|]\s*|\s+))+-?\d'
    )::integer * contains(cell, '.')::integer) as vector_share,
    sum(share * contains(cell, '|')::integer) as bar_share,
    -- The semicolon of an HTML entity separates nothing.
    sum(share * contains(regexp_replace(cell, '&#?\w+;', '', 'g'), ';')::integer) as semicolon_share,
    sum(share * contains(cell, ' > ')::integer) as path_share,
    sum(share * contains(cell, ',')::integer) as comma_share
from filled;
