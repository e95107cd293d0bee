"""Who is in which group, for a download that has one submission for each."""

from collections import defaultdict
from pathlib import Path

from ordersupport.storage.tables import plain_key, read_table

GROUP = ("group_name", "group")
MEMBER = ("canvas_user_id", "id", "username", "login_id", "email")


def read_groups(path: Path) -> dict[str, list[str]]:
    """The members of each group, by the group's name as `plain_key` spells it."""
    table = read_table(
        path,
        lambda row, _: any(map(row.has, GROUP)) and any(map(row.has, MEMBER)),
        "the columns group_name and canvas_user_id, as in Canvas's group roster, or group and id",
    )
    group, member = table.column(*GROUP), table.column(*MEMBER)
    groups = defaultdict(list)
    for row in table.rows:
        if plain_key(row[group]) and row[member]:
            groups[plain_key(row[group])].append(row[member])
    return dict(groups)
