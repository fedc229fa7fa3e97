"""Follows logs as `cachetui tail` does, one step at a time."""

import json

from cachetui.engine.live import Live
from cachetui.engine.session import Session
from cachetui.report.json_report import analysis_of


class Following:
    def __init__(self, *roots):
        self.live = Live(list(map(str, roots)), Session(None), follow=True)
        *_, self.update = self.live.load()

    def poll(self):
        self.update = self.live.step(thorough=True) or self.update
        return json.loads(analysis_of(self.update.findings).to_json())


def append(path, data):
    with path.open("ab") as file:
        file.write(data)
