"""Ways into `cachetui profile --json`."""


def rows_of(rows, *path):
    return [row for row in rows if row["path"][: len(path)] == list(path)]


def cost_of(rows, *path):
    return sum(row["cost_usd"] or 0 for row in rows_of(rows, *path))
