-- One row per column of text that has a value: what its known cells look like.
with starts as (
    -- The start of a cell shows its form, and long text would cost much to scan.
    select position, left(cell, 300) as cell, is_bracketed(cell) as is_bracketed, weight from cells
),

marked as (
    select
        position,
        weight,
        word_count(cell) as word_count,
        as_flag(cell) is not null as is_flag,
        regexp_matches(cell, '\d') as has_digit,
        is_bracketed,
        regexp_matches(
            cell, '(?i)^(([a-z]+:)?//|www\.)\S|^\S+\.(jpe?g|png|gif|webp|svg|pdf|html?)$'
        ) as is_link,
        contains(cell, '.') and regexp_matches(
            cell, '^[\[{{(]?\s*(-?\d+(\.\d*)?([eE][-+]?\d+)?(\s*[,;|]\s*|\s+))+-?\d'
        ) as is_vector,
        regexp_matches(cell, {markup}) as has_markup,
        contains(cell, '|') as has_bar,
        -- The semicolon of an HTML entity separates nothing.
        contains(regexp_replace(cell, '&#?\w+;', '', 'g'), ';') as has_semicolon,
        contains(cell, ',') as has_comma,
        regexp_matches(cell, {arrows}) as has_arrow,
        regexp_matches(cell, '>[^>]*,[^>]*>|/[^/]*,[^/]*/') as has_two_paths,
        regexp_matches(cell, '\pL\s*(/|>|::)\s*\pL') as has_slash,
        regexp_full_match(cell, '\pL\w*(\.\pL\w*)+') as is_dotted
    from starts
)

select
    position,
    sum(weight)::bigint as n_filled,
    count(*) as n_distinct,
    sum(weight * word_count) / n_filled as mean_words,
    sum(weight * is_flag::integer) / n_filled as flag_share,
    sum(weight * has_digit::integer) / n_filled as digit_share,
    sum(weight * is_bracketed::integer) / n_filled as bracket_share,
    sum(weight * is_link::integer) / n_filled as link_share,
    sum(weight * is_vector::integer) / n_filled as vector_share,
    sum(weight * has_markup::integer) / n_filled as markup_share,
    sum(weight * has_bar::integer) / n_filled as bar_share,
    sum(weight * has_semicolon::integer) / n_filled as semicolon_share,
    sum(weight * has_comma::integer) / n_filled as comma_share,
    sum(weight * has_arrow::integer) / n_filled as arrow_share,
    sum(weight * has_two_paths::integer) / n_filled as two_path_share,
    sum(weight * has_slash::integer) / n_filled as slash_share,
    sum(weight * is_dotted::integer) / n_filled as dotted_share
from marked
group by position;
