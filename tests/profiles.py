"""Ways into `cachetui profile --json`."""

import json

from traffic import Traffic


def profile_fixture(cli, tmp_path):
    def run(source, *options):
        path = source.save(tmp_path / "profiled.jsonl") if isinstance(source, Traffic) else source
        result = cli("profile", "--json", path, *options)
        assert result.status == 0, result.err
        return json.loads(result.out)["rows"]

    return run


def rows_of(rows, *path):
    return [row for row in rows if row["path"][: len(path)] == list(path)]


def cost_of(rows, *path):
    return sum(row["cost_usd"] or 0 for row in rows_of(rows, *path))
