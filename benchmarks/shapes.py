"""Logs of awkward shapes. Ten times as much should take at most ten times as long."""

import formats
import inputs
from measure import CACHETUI, against, forget, row
from processes import peak_megabytes
from traffic import START, Agent, Traffic
from transcript_inputs import uncompacted


def shapes(options, work):
    for name, write, count in (
        ("A `previous_response_id` chain that breaks on every turn", _chain, 10_000),
        ("Identical lines", _identical, 20_000),
        ("Lines of program output around a few calls", _output, 200_000),
        ("Turns of one uncompacted transcript with requests", uncompacted, 6000),
    ):
        large, small = work / "large.jsonl", work / "small.jsonl"
        large.write_bytes(write(count))
        small.write_bytes(write(count // 10))
        against(f"{name}: {count:,}", ["report", large], [*CACHETUI, "report", small], "a tenth of them")
    row("Its memory", f"{peak_megabytes([*CACHETUI, 'report', large], forget):.0f} MB")


def _chain(count):
    def call(number):
        request = {
            "model": "gpt-5",
            "instructions": f"Step {number}.\n{'Keep to the rules. ' * 300}",
            "input": "Go on.",
        }
        request |= {"previous_response_id": f"resp_{number - 1}"} if number else {}
        reply = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": f"Done {number}."}],
        }
        usage = {"input_tokens": 1500 + 12 * number, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 5}
        response = {"id": f"resp_{number}", "object": "response", "model": "gpt-5", "output": [reply], "usage": usage}
        url = "https://api.openai.com/v1/responses"
        return {"timestamp": START + number, "url": url, "request": request, "response": response}

    return formats.jsonl(map(call, range(count)))


def _identical(count):
    return Agent(Traffic(), tools=[]).run(1).traffic.encode() * count


def _output(count):
    calls = Agent(Traffic()).run(3).traffic.encode()
    return inputs.program_output(count // 2) + calls + inputs.program_output(count // 2)
