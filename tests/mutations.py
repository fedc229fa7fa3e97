"""Puts values of the wrong type into a log."""

import copy
import json
import random
from functools import reduce
from operator import getitem

from sessions import write_lines
from traffic import Agent, Traffic, text

DELETED = object()
VALUES = [DELETED, None, True, -1, 0.5, 2**70, "", "x", [], [None], [[]], [{}], {}, {"x": 1}]


def calls():
    traffic = Traffic()
    return Agent(traffic, "Task", system=[text("Rules")], tools=[]).run(2, size=1).traffic.lines


def paths_in(node, path=()):
    yield path
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from paths_in(child, (*path, key))


def mutations(log, values_per_node):
    """Rewrites the log with each of its nodes in turn replaced or deleted, and yields the path to that node."""
    dice, original = random.Random(0), [json.loads(line) for line in log.read_bytes().splitlines()]
    for *parents, key in list(paths_in(original))[1:]:
        for value in dice.sample(VALUES, values_per_node):
            records = copy.deepcopy(original)
            holder = reduce(getitem, parents, records)
            if value is DELETED:
                del holder[key]
            else:
                holder[key] = value
            write_lines(log, records)
            yield (*parents, key)
