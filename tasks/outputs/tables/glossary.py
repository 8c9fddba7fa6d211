"""What each column of the database means. A name means one thing, unless a table says otherwise."""

from duckdb import DuckDBPyConnection

from firstlight.sql import identifier, literal

_MEANINGS = {
    "antecedent_titles": "Titles of the antecedents, in the same order.",
    "antecedents": "Ids of the items that a user likes, on the rule's 'if' side.",
    "area": "What the row is about: a stage, a catalogue column, or the output checks.",
    "arm": "'control' if the user gets the plain trending list, and otherwise 'treatment'.",
    "attribute": "A binary attribute, as 'column: value'.",
    "attribute_code": "The attribute's number inside this file. It changes from run to run.",
    "audience_size": "Users in the item's audience.",
    "because_item_id": "The item of the user's history that added most to the score, if any.",
    "because_title": "Title of because_item_id.",
    "best_rank": "The item's best place in any list. Null if it is in none.",
    "candidates": "Whether new items or all items were ranked.",
    "cap": "Most items in a list with one value of cap_by. Null without a cap.",
    "cap_by": "What the caps count by, joined by commas. Null without a cap.",
    "cap_key": "Equal for eligible items that share a value of the first cap_by.",
    "cap_number": "Which of the run's caps the row is about, from 1.",
    "cause": "Why the item is in no list.",
    "change": "What happened since the previous run.",
    "check_name": "The output check.",
    "column_name": "A column of the catalogue.",
    "confidence": "Share of the users who like the antecedents that also like the consequents.",
    "connectivity": "Share of the associations inside the group that hold this item.",
    "consequent_titles": "Titles of the consequents, in the same order.",
    "consequents": "Ids of the items that such a user tends to like too.",
    "control_share": "Share of the users who are in the control arm.",
    "count": "Summed counts or event weights. Null for ratings, and where every pair counts one.",
    "detail": "A sentence that explains the row.",
    "eligible": "The condition that listed items meet. Null if there is none.",
    "eligible_users": "The condition that members of audiences meet. Null if there is none.",
    "first_at": "Time of the pair's first interaction, in UTC. Null if the log has no times.",
    "first_time": "Epoch seconds of the pair's first interaction.",
    "fitness": "Weight of the associations inside the group over all that touch it, from 0 to 1.",
    "format_version": "Rises when a table or column is renamed, removed or changes its meaning.",
    "group_id": "The group. It keeps its id from run to run while its members largely stay.",
    "has_evidence": "False if the item has no attribute value that a known item has.",
    "hit_count": "Recommendations whose user has since interacted with the item.",
    "interaction_count": "Items that the user has interacted with.",
    "is_assigned": "Whether this is the user's own group in user_groups.",
    "is_eligible": "Whether the item could be listed, under --candidates, --eligible and bans.",
    "is_fallback": "True where nothing personal is behind the score.",
    "is_known": "Whether the models learned from the item: it is not new, and has interactions.",
    "is_like": "Whether the interaction counts as a like.",
    "is_new": "Whether the item counts as new in this run.",
    "is_promoted": "True where the item is listed only to meet --min-exposure.",
    "is_released": "False for an eligible item whose date added is to come. No list holds it.",
    "item_code": "The item's number inside this file. It changes from run to run.",
    "item_count": "Items in the group that have the attribute.",
    "item_id": "The item's id, as text.",
    "kind": "How the models read the column. Null if they do not.",
    "known_count": "Known items that have the attribute.",
    "label": "The group's readable name, from its members' attributes.",
    "last_at": "Time of the pair's latest interaction, in UTC. Null if the log has no times.",
    "last_time": "Epoch seconds of the pair's latest interaction. Null if no pair has two times.",
    "left_out": "Why the models ignore the column. Null if they use it.",
    "lift": "Confidence over the consequents' share of all users. Above 1 is an attraction.",
    "like_count": "How many of those are likes.",
    "list_count": "Users' lists that hold the item.",
    "max_audiences": "Most audiences that one user may be in. Null without a limit.",
    "mean_rank": "The item's mean place in the lists that hold it.",
    "measure": "What was counted.",
    "method": "The method that scored the items.",
    "min_exposure": "Lists that each eligible new item must appear in.",
    "missing_count": "Items with no value in the column.",
    "missing_new_count": "New items with no value in the column.",
    "note": "What the stage had to say, in a sentence.",
    "observed_hit_rate": "hit_count / recommendation_count. Observed, not caused by the lists.",
    "observed_like_rate": "like_count / recommendation_count. Observed, not caused by the lists.",
    "offending_rows": "Rows that break the rule. Any stops publication, unless it is forced.",
    "predicted_rating": "The rating that the user is expected to give. Null without ratings.",
    "previous_group_id": "The item's group in the previous run.",
    "previous_rank": "The item's place in the user's previous list. Null if it was not there.",
    "previous_run_id": "The run that this one is compared with: the last with other results.",
    "promoted_count": "Lists that hold the item only to meet --min-exposure.",
    "product_key": "What the variants of one product share. Null for an item that stands alone.",
    "rank": "Place in the list, from 1.",
    "rating": "The user's rating, after merging repeats. Null if there is none.",
    "reason": "What drove the score, in a sentence.",
    "recommendation_count": "Recommendations that the run published.",
    "row_count": "How many recommendations or items it happened to.",
    "run_id": "An earlier run: its time of publication in UTC.",
    "score": "The method's score. Higher is better; it compares within one run only.",
    "similar_item_id": "A known item with similar attributes.",
    "similar_title": "Title of similar_item_id.",
    "size": "Items in the group, new ones included.",
    "stage": "The stage of the pipeline.",
    "support": "Share of users who like every item of the rule.",
    "title": "The item's title, or its id if it has none.",
    "top": "Length of a full list.",
    "user_code": "The user's number inside this file. It changes from run to run.",
    "user_id": "The user's id, as text.",
    "value": "The number.",
    "attributes.value": "The value, as text.",
    "caps.cap": "Most items in a list with one cap_key.",
    "caps.cap_key": "Equal for the items that count together.",
    "contents.comment": "What a row of it stands for.",
    "contents.name": "The name to query.",
    "contents.type": "Table, view or macro.",
    "group_attributes.lift": "share over the attribute's share of the whole catalogue.",
    "group_attributes.share": "Share of the group's items that have the attribute.",
    "group_members.similarity": "How like the group's mean profile the item is, from 0 to 1.",
    "item_attributes.value": "The value, as text.",
    "item_groups.similarity": "How like the group's mean profile the item is, from 0 to 1.",
    "item_neighbours.similarity": "Similarity of the two items' attributes, from 0 to 1.",
    "rejects.cause": "What is wrong with the row.",
    "rejects.file": "The input file.",
    "rejects.line": "The row's line in that file.",
    "rejects.text": "The row as it was read.",
    "run_info.audience_size": "Length of a full audience.",
    "run_info.run_id": "This run: its time of publication in UTC.",
    "similar_items.similarity": "Similarity of the two items' attributes, from 0 to 1.",
    "user_favourite_groups.like_count": "Items of the group that the user likes.",
    "user_favourite_groups.share": "like_count over all of the user's likes.",
    "user_groups.score": "Share of the group's known items that the user likes.",
    "users.is_eligible": "Whether the user meets --eligible-users. True without that condition.",
}


def comment_columns(connection: DuckDBPyConnection) -> None:
    """Comment every column of every table and view."""
    columns = connection.execute(
        "select schema_name, table_name, column_name from duckdb_columns() "
        "where database_name = current_database()"
    ).fetchall()
    connection.execute(
        ";".join(
            f"comment on column {schema}.{table}.{identifier(column)} "
            f"is {literal(_meaning(table, column))}"
            for schema, table, column in columns
        )
    )


def _meaning(table: str, column: str) -> str:
    if table == "catalogue" and column != "item_id":
        return "A column of your catalogue. catalogue_columns says how the models read it."
    return _MEANINGS.get(f"{table}.{column}") or _MEANINGS[column]
