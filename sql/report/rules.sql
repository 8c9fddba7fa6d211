-- One row for each of the strongest rules. One item's many rules would otherwise fill the table.
with strongest as (
    select antecedents, consequents
    from rules
    qualify row_number() over (
        partition by consequents order by len(antecedents), lift desc, antecedents
    ) = 1
)

select antecedent_titles, consequent_titles, confidence, lift
from titled_rules
semi join strongest using (antecedents, consequents)
-- A rule and its reverse have one lift, and say nearly the same.
qualify row_number() over (
    partition by list_sort(antecedents || consequents) order by confidence desc, antecedents
) = 1
order by lift desc, antecedents, consequents
limit 8
