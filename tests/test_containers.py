"""One small reader, in every container: what the engine promises to each format."""

import csv
import json
import sqlite3
from collections import Counter
from contextlib import closing

import msgspec
import pytest
from sessions import ClaudeSession, write_lines
from traffic import Agent, Traffic, text

from cachetui.engine.live import Live
from cachetui.engine.session import Session
from cachetui.ingest.exchange import Body, Exchange
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import DatabaseReader, Reader


class Bundles(Reader):
    syntaxes = ("json", "csv")
    listed_under = "page"
    shares_lines = True

    @staticmethod
    def recognises(record):
        return "bundle" in record

    def feed(self, data, line, offset):
        calls = json.loads(json.loads(data)["bundle"])
        return [self._exchange(call, Exchange(line, offset, len(data), part=part)) for part, call in enumerate(calls)]

    def _exchange(self, call, exchange):
        exchange.request = msgspec.json.decode(json.dumps(call["request"]), type=Body)
        exchange.response, exchange.started = call["response"], self.time(call["timestamp"], exchange.line)
        return exchange


class StoredBundles(DatabaseReader, Bundles):
    tables = frozenset({"bundles"})
    query = "SELECT rowid, json_object('bundle', bundle) FROM bundles, json_each('[1]')"

    def rows(self, database, only=None):
        rows = database.execute(self.query.replace("rowid", "bundles.rowid"))
        return [(line, data.encode()) for line, data in rows if only in (None, line)]


@pytest.fixture(autouse=True)
def formats(monkeypatch):
    for reader in (Bundles, StoredBundles):
        monkeypatch.setitem(FORMATS, reader.__name__, reader)


def bundles():
    """Four calls, two a record. The last has an edited system prompt."""
    agent = Agent(Traffic()).run(3)
    agent.system = [text("Other rules. " + agent.system[0]["text"])]
    calls = agent.run(1).traffic.lines
    return [{"bundle": json.dumps(calls[at : at + 2]), "a": "", "b": "", "c": ""} for at in (0, 2)]


def as_pages(path, records):
    return write_lines(path, [{"page": [record], "meta": {}} for record in records])


def as_array(path, records):
    path.write_text(json.dumps([{"input": 0} | record for record in records], indent=1))


def as_csv(path, records):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.DictWriter(file, list(records[0]), delimiter=";")
        table.writeheader()
        table.writerows(records)


def open_database(path, records):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE bundles(bundle); CREATE TABLE keys(key)")
    database.executemany("INSERT INTO bundles VALUES (:bundle)", records)
    return database


def as_database(path, records):
    open_database(path, records).close()


@pytest.mark.parametrize(
    ("write", "first"), [(write_lines, 1), (as_pages, 1), (as_array, 1), (as_csv, 2), (as_database, 1)]
)
def test_the_calls_of_one_record_are_counted_and_reread_apart(tmp_path, report, write, first):
    folder = tmp_path / "logs"
    folder.mkdir()
    write(folder / "log", bundles())
    turns = report(folder)["turns"]
    assert [turn["line"] - first for turn in turns] == [0, 0, 1, 1]
    assert [turn["cause"] for turn in turns[1:]] == [None, None, "system_changed"]
    assert turns[3]["divergence"] == {"path": "system[0].text", "byte": 0}
    assert [path.name for path in folder.iterdir()] == ["log"]


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\r\n", b"\r"),
        lambda data: data.replace(b";", b"; "),
        lambda data: b"sep=;\r\n" + data[3:],
        lambda data: data + b"  \r\n;;;\r\n",
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, report, save):
    as_csv(tmp_path / "table", bundles())
    result = report(save((tmp_path / "table").read_bytes()))
    assert (len(result["turns"]), result["problems"]) == (4, [])


def test_a_database_is_followed_while_only_its_journal_changes(tmp_path):
    first, second = bundles()
    with closing(open_database(tmp_path / "log.db", [first])) as database:
        live = Live([str(tmp_path / "log.db")], Session(None), follow=True)
        assert len(list(live.load())[-1].findings.turns) == 2
        assert live.step() is None
        database.execute("INSERT INTO bundles VALUES (:bundle)", second)
        findings = live.step().findings
        assert (len(findings.turns), len(findings.library.files)) == (4, 1)
        live.stop()


def test_a_reader_cannot_reach_the_other_tables_of_a_database(tmp_path, monkeypatch, cli):
    as_database(tmp_path / "log.db", bundles())
    monkeypatch.setattr(StoredBundles, "query", "SELECT 1, key FROM keys")
    assert "prohibited" in cli("report", tmp_path / "log.db").err


def test_many_transcripts_at_once_are_each_reread_at_most_twice(tmp_path, monkeypatch, report):
    for seed in range(9):
        agent = Agent(Traffic(seed))
        for turn in range(6):
            agent.system[0]["text"] += f" Turn {turn}."
            agent.step()
        session = ClaudeSession(session=f"session-{seed}")
        for line in agent.traffic.lines:
            session.exchange(line)
        session.save(tmp_path / f"{seed}.jsonl")
    fed, feed = Counter(), FORMATS["ClaudeCode"].feed

    def counting(reader, data, line, offset):
        fed[reader.path, line] += 1
        return feed(reader, data, line, offset)

    monkeypatch.setattr(FORMATS["ClaudeCode"], "feed", counting)
    assert len([turn for turn in report(tmp_path)["turns"] if turn["cause"] == "system_changed"]) == 45
    assert max(fed.values()) == 3  # with the first read
