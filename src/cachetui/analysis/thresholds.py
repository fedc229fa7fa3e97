"""Every number that a verdict or a piece of advice turns on. `tests/test_thresholds.py` tests both sides of each."""

# What is too small to name.

NOISE = 1024
"""Tokens. Most models cache nothing shorter, and sizes estimated from bytes are off by hundreds."""

EXACT_NOISE = 256
"""Tokens, for a loss that recurs or that a self-hosted server counted. Two of vLLM's largest usual blocks."""

VISIBLE_CHANGE_SHARE = 0.02
"""Of the prompt. A loss under `NOISE` is named if it is this large and a change in the conversation proves it."""

BEST_EFFORT_NOISE, BEST_EFFORT_SHARE = 2048, 0.1
"""Tokens, and of the prompt. OpenAI's automatic cache read the whole prefix in 63 of 100 recorded appends."""

FRAMING = 16
"""Tokens that a server puts around a prompt. Recordings bill 1 to 13 behind a marker on the last block."""

SMALLEST_BLOCK, LARGEST_USUAL_BLOCK = 16, 128
"""Tokens. vLLM's blocks on a GPU and on a CPU. Those of hybrid models are larger multiples of 16, such as 528."""

# What recurs.

HABIT_TURNS, HABIT_SHARE = 3, 0.5
"""Turns, and of like turns. Two can be chance, as when two of three products share a footer."""

HABIT_LEAD = 16
"""Turns more with a symptom than without, in one stretch. Chance at 30% gets there in 3 of a million stretches."""

GROWING_TURNS, GROWING_SHARE, GROWING_LEAD = 8, 0.9, 32
"""The same three, for prompts known by usage alone that outgrow the one before. By chance, half of them do."""

ROTATION_TURNS, ROTATION_SHARE = 2, 0.25
"""Turns, and of like turns. Drawing between two keys at random lands on an earlier turn's end in half of them."""

# What is alike.

MOSTLY = 0.8
"""Of a prompt or a part of one: enough to call two versions of each other. An agent and its subagent share less."""

MORE_THAN_CHANCE = 200
"""Bytes. Unrelated conversations share the odd "ok", and no summary is shorter."""

MOST_GROWTH = 2
"""Times its size, for a prompt known by its usage alone to pass for the next of a conversation."""

NOTE_LENGTH = 200
"""Characters that a client may leave in place of text that it cut."""

# How far sizes can be trusted.

BYTES_PER_TOKEN = 3.6
"""Where no bill calibrates it. Recordings of Claude 4.5 and 4.6 have this; other models 2.6 to 5.2."""

MOST_BYTES_PER_TOKEN = 12
"""Of text. Over twice that of the most frugal tokeniser in recordings, so a count past it is made up."""

ESTIMATE_ERROR = 0.5
"""Of a size estimated from bytes. Korean text and hidden tool-use tokens put it off by up to this much."""

GROWTH_ERROR = 0.25
"""Of a size estimated from a bill for much the same text, whose parts differ less than two texts do."""

# Time.

GRACE = 60
"""Seconds past its lifetime in which an entry was still read 21 times of 49. Later, 5 of 242."""

FIRST_BYTE = 1
"""Seconds. About the least that a response takes to begin, where the log does not say."""

RESPONSE_UNDER_WAY = 5
"""Seconds in which a response may not have begun, where the log has no duration."""

# Advice.

WORTH_SAYING = 0.01
"""Of the spend. A change of policy that saves less is within the replay's own error."""

IDLE_TURNS = 100
"""Turns that declared a tool and never called it. One that 3% of turns need shows in as many, 19 times in 20."""

RESULT_CAP, LARGE_RESULT = 5000, 10_000
"""Tokens. 98% of results in real transcripts are under the cap. Only a result of twice that is cause to advise it."""

LONG_CARRY = 20
"""Turns. By then, reading a result again has cost more than writing it did."""

TRIM_TURNS = 3
"""Turns, cut at once and between cuts. A window that drops two at a time still breaks every other turn."""

TRIM_SHARE = 0.2
"""Of the turns from a cut on. Below it, the cut pays again for over four turns to be rid of one."""

LEAST_COMPACTED = 100_000
"""Tokens. Half the window of most models. Compacting sooner can be cheaper still, but costs the agent its memory."""
