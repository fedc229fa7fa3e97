"""A call costs what was charged for it, and has no price where that cannot be known."""

from datetime import UTC, datetime

import genai_prices
import pytest
from apis import (
    BEDROCK,
    CHAT,
    GEMINI,
    HELLO,
    MESSAGES,
    NEW_YEAR,
    OPENROUTER,
    RESPONSES,
    call,
    chat_usage,
    claude_usage,
    converse_stream,
    converse_usage,
    prose,
    responses_usage,
    sse,
)
from checks import counts
from formats import jsonl

MILLION = 10**6
OPUS, FABLE = "claude-opus-5-5", "claude-fable-5-2"  # $4 and $20 a million tokens; $8 and $40
SOL, NEON = "gpt-6.2-sol", "gemini-4-neon"  # $2 and $10; $3 and $15


@pytest.fixture
def cost(report):
    def of(*lines):
        result = report(jsonl(lines))
        assert result["problems"] == []
        dollars = result["totals"]["cost_usd"]
        return None if dollars is None else pytest.approx(dollars)

    return of


def claude(usage, url=MESSAGES, request=None, **response):
    return call(url, {"model": OPUS, "messages": HELLO, **(request or {})}, {"model": OPUS, "usage": usage, **response})


def streamed(line, opens_as=OPUS):
    message = line["response"]
    events = [{"type": "message_start", "message": {"model": opens_as, "usage": claude_usage(uncached=7, output=1)}}]
    events += [{"type": "content_block_start", "content_block": block} for block in message.get("content", ())]
    end = {key: message.get(key) for key in ("stop_reason", "stop_details")}
    return line | {"response": sse([*events, {"type": "message_delta", "delta": end, "usage": message["usage"]}])}


def chat(model, usage, url=CHAT, **request):
    return call(url, {"model": model, "messages": HELLO, **request}, {"model": model, "usage": usage})


def responses(model=SOL, url=RESPONSES, usage=None, request=None, **response):
    response = {"model": model, "usage": usage or responses_usage(100_000), **response}
    return call(url, {"model": model, "input": "Hello", **(request or {})}, response)


def gemini(usage, model=NEON, url=GEMINI, **response):
    request = {"contents": [{"parts": [{"text": "Hello"}]}]}
    return call(f"{url}/models/{model}:generateContent", request, {"usageMetadata": usage, **response})


def converse(model, **response):
    request = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
    return call(f"{BEDROCK}/{model}/converse", request, {"usage": converse_usage(uncached=MILLION), **response})


@pytest.mark.parametrize("totals", [claude_usage(), claude_usage(50_000, 0, 0, 2000)], ids=["zero", "repeated"])
def test_a_call_that_only_compacts_is_billed_once(cost, totals):
    assert cost(claude(totals | {"iterations": [claude_usage(50_000, 0, 0, 2000, type="compaction")]})) == 0.05


def fallback(*attempts):
    """Each attempt is a model, what it wrote before it declined, and why. Opus then answers, for $0.42."""
    passes = [claude_usage(0, 0, 100_000, output, type="message", model=model) for model, output, _ in attempts]
    answer = claude_usage(0, 0, 100_000, 1000)
    blocks = [{"type": "fallback", "trigger": {"category": category}} for _, _, category in attempts]
    usage = answer | {"iterations": [*passes, answer | {"type": "fallback_message", "model": OPUS}]}
    return claude(usage, request={"model": FABLE}, content=blocks)


@pytest.mark.parametrize("save", [dict, lambda line: streamed(line, FABLE)], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("attempts", "dollars"),
    [
        ([], 0.42),
        ([(FABLE, 2000, "cyber")], 0.42 + 0.88),
        ([(FABLE, 0, "bio")], 0.42 + 0.80),
        ([(FABLE, 0, "cyber")], 0.42),
        ([(FABLE, 0, None), ("claude-opus-5", 0, "frontier_llm")], 0.42 + 0.50),
        ([("no-such-model", 5, "bio")], None),
    ],
)
def test_a_declined_attempt_is_billed_at_its_own_price_unless_it_is_waived(cost, report, save, attempts, dollars):
    line = save(fallback(*attempts))
    assert cost(line) == dollars
    assert report(jsonl([line]))["turns"][0]["model"] == OPUS


@pytest.mark.parametrize("save", [dict, streamed])
@pytest.mark.parametrize(
    ("category", "output", "dollars"), [("cyber", 0, 0), (None, 0, 0), ("bio", 0, 0.4), ("cyber", 1000, 0.42)]
)
def test_a_refusal_before_any_output_can_be_free(cost, save, category, output, dollars):
    line = claude(claude_usage(0, 0, 100_000, output), stop_reason="refusal", stop_details={"category": category})
    assert cost(save(line)) == dollars


def test_an_advisor_shares_the_calls_tier_but_not_its_speed(cost):
    def advised(model, **terms):
        advice = claude_usage(uncached=MILLION, type="advisor_message", model=model)
        return claude(claude_usage(iterations=[claude_usage(type="message"), advice], **terms))

    assert cost(advised("claude-sonnet-4-6", service_tier="batch")) == 1.5
    assert cost(advised("claude-sonnet-4-6", speed="fast")) == 3
    assert cost(advised("no-such-model")) is None


@pytest.mark.parametrize(
    ("stated", "dollars"),
    [
        ({"cost": 0.123}, 0.123),
        ({"cost": 0}, 0),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({"cost": 0.2, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost_in_usd_ticks": 25 * 10**8}, 0.25),
        ({"cost": None}, None),
    ],
)
def test_a_stated_charge_is_the_cost(cost, stated, dollars):
    line = chat("someone/unlisted", chat_usage(1000) | stated, OPENROUTER)
    assert (cost(line), cost(line | {"response": sse([line["response"]])})) == (dollars, dollars)


def marked(text, ttl):
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral", "ttl": ttl}}]


@pytest.mark.parametrize(
    ("system", "last", "read", "dollars"),
    [("5m", "5m", 0, 5), ("1h", "1h", 0, 8), ("1h", "5m", 0, 6.5), ("1h", "5m", MILLION // 2, 2.6)],
)
def test_writes_with_no_split_take_their_lifetimes_from_the_markers(cost, system, last, read, dollars):
    messages = [
        {"role": "system", "content": marked(prose("a", 2000), system)},
        {"role": "user", "content": marked(prose("b", 2000), last)},
    ]
    usage = chat_usage(MILLION, cached_tokens=read, cache_write_tokens=MILLION - read)
    assert cost(chat("anthropic/claude-opus-5.5", usage, OPENROUTER, messages=messages)) == dollars


def test_writes_with_no_split_take_their_lifetime_from_the_options(cost):
    usage = chat_usage(MILLION, cache_write_tokens=MILLION)
    assert cost(chat("anthropic/claude-opus-5.5", usage, OPENROUTER, cache_control={"ttl": "1h"})) == 8
    written = responses_usage(100_000, write=100_000)
    assert cost(responses(usage=written, request={"prompt_cache_options": {"ttl": "12h"}})) == 0.5
    message = {"role": "user", "content": [{"type": "input_text", "text": "Hi", "prompt_cache_breakpoint": {"a": 1}}]}
    explicit = {"prompt_cache_options": {"ttl": "12h", "mode": "explicit"}, "input": [message]}
    assert cost(responses(usage=written, request=explicit)) == 0.5


def test_the_bills_own_split_outranks_the_markers(cost):
    usage = claude_usage(write=MILLION, cache_creation={"ephemeral_5m_input_tokens": MILLION})
    assert cost(claude(usage, request={"cache_control": {"ttl": "1h"}})) == 5


GLOBAL_OPUS = f"global.anthropic.{OPUS}"
TIERS = {
    "priority": (responses(service_tier="priority"), 0.4),
    "flex, which this model lacks": (responses(service_tier="flex"), None),
    "asked for, and not named in the answer": (responses(request={"service_tier": "priority"}), 0.4),
    "asked for, and refused": (responses(request={"service_tier": "priority"}, service_tier="default"), 0.2),
    "before its price was listed": (responses("gpt-5", service_tier="flex") | {"timestamp": "2026-01-01T00:00Z"}, None),
    "from a reseller": (responses(url="https://a.openai.azure.com/v1/responses", service_tier="ultrafast"), None),
    "Claude's batch": (claude(claude_usage(uncached=MILLION, service_tier="batch")), 2),
    "Claude's priority": (claude(claude_usage(uncached=MILLION, service_tier="priority")), None),
    "Gemini's flex": (gemini({"promptTokenCount": MILLION, "serviceTier": "flex"}), 1.5),
    "Gemini's standard": (gemini({"promptTokenCount": MILLION, "serviceTier": "SERVICE_TIER_STANDARD"}), 3),
    "Vertex's priority": (gemini({"promptTokenCount": MILLION, "trafficType": "ON_DEMAND_PRIORITY"}), 5.4),
    "Vertex's standard": (gemini({"promptTokenCount": MILLION, "trafficType": "ON_DEMAND"}), 3),
    "provisioned": (gemini({"promptTokenCount": MILLION, "trafficType": "PROVISIONED_THROUGHPUT"}), None),
    "Bedrock's standard": (converse(GLOBAL_OPUS, serviceTier={"type": "default"}), 4),
    "Bedrock's flex": (converse(GLOBAL_OPUS, serviceTier={"type": "flex"}), None),
    "in a header": (converse(GLOBAL_OPUS) | {"response_headers": {"X-Amzn-Bedrock-Service-Tier": "reserved"}}, None),
}


@pytest.mark.parametrize(("line", "dollars"), TIERS.values(), ids=TIERS)
def test_a_tier_has_its_own_price_or_none(cost, line, dollars):
    assert cost(line) == dollars


def test_a_stream_is_priced_on_the_tier_that_it_ends_on(cost):
    line = responses(service_tier="priority")
    opening = {"response": line["response"] | {"usage": None, "service_tier": "auto"}}
    assert cost(line | {"response": [opening, {"response": line["response"]}]}) == 0.4
    line = converse(GLOBAL_OPUS, serviceTier={"type": "flex"})
    assert cost(line | {"response": converse_stream([line["response"]])}) is None


def test_a_missing_price_is_named_with_its_tier(cli, tmp_path):
    (tmp_path / "log").write_bytes(jsonl([responses(), responses(service_tier="scale")]))
    assert f"1 turn with no price ({SOL} on the scale tier)" in cli("report", tmp_path / "log").words


def test_users_price_a_tier_and_a_fee(cost, configure):
    configure('[[prices]]\ntier = "scale"\ninput = 1\noutput = 1\nsearch = 50\n')
    searched = responses(service_tier="scale", tool_usage={"web_search": {"num_requests": 2}})
    assert (cost(searched), cost(responses())) == (0.2, 0.2)


def on_vertex(origin, location, model=OPUS):
    url = f"{origin}/v1/projects/p/locations/{location}/publishers/anthropic/models/{model}:rawPredict"
    return claude(claude_usage(uncached=100_000), url, model=model)


ARN = "arn:aws:bedrock:us-east-1:111122223333"
REGIONS = {
    "Vertex, global": (on_vertex("https://aiplatform.googleapis.com", "global"), 0.4),
    "Vertex, regional": (on_vertex("https://europe-west1-aiplatform.googleapis.com", "europe-west1"), 0.44),
    "Vertex, multi-region": (on_vertex("https://aiplatform.eu.rep.googleapis.com", "eu"), 0.44),
    "Vertex, a bare path": (on_vertex("", "us-east5"), 0.44),
    "Vertex, an older model": (on_vertex("", "us-east5", "claude-sonnet-4@20250514"), 0.3),
    "Vertex, Gemini": (gemini({"promptTokenCount": MILLION}, url="https://us-central1-aiplatform.googleapis.com"), 3.3),
    "OpenAI, EU": (responses(url="https://eu.api.openai.com/v1/responses"), 0.22),
    "OpenAI, an older model": (responses("gpt-5", "https://eu.api.openai.com/v1/responses"), 0.125),
    "Bedrock, a geography": (converse(f"eu.anthropic.{OPUS}"), 4.4),
    "Bedrock, an unlisted geography": (converse(f"apac.anthropic.{OPUS}"), 4.4),
    "Bedrock, GovCloud": (converse(f"us-gov.anthropic.{OPUS}"), None),
    "Bedrock, an ARN": (converse(f"{ARN}:inference-profile/us.anthropic.{OPUS}"), 4.4),
    "Bedrock, an escaped ARN": (converse(f"{ARN}:inference-profile%2F{GLOBAL_OPUS}".replace(":", "%3A")), 4),
    "Bedrock, a hidden model": (converse(f"{ARN}:application-inference-profile/a1b2c3"), None),
}


@pytest.mark.parametrize(("line", "dollars"), REGIONS.values(), ids=REGIONS)
def test_a_region_has_its_surcharge(cost, line, dollars):
    assert cost(line) == dollars


def listed(model, **tokens):
    when = datetime.fromtimestamp(NEW_YEAR, UTC)
    return float(genai_prices.calc_price(genai_prices.Usage(**tokens), model, genai_request_timestamp=when).total_price)


def test_audio_and_images_cost_what_the_price_tables_work_out(cost):
    usage = chat_usage(9000, 900, audio_tokens=4000, image_tokens=2000, cached_tokens=3000)
    usage["prompt_tokens_details"]["cached_tokens_details"] = {"audio_tokens": 1000, "image_tokens": 500}
    usage["completion_tokens_details"] = {"audio_tokens": 700}
    assert cost(chat("gpt-realtime", usage)) == listed(
        "gpt-realtime",
        input_tokens=9000,
        input_audio_tokens=4000,
        input_image_tokens=2000,
        cache_read_tokens=3000,
        cache_audio_read_tokens=1000,
        cache_image_read_tokens=500,
        output_tokens=900,
        output_audio_tokens=700,
    )
    drawn = {"candidatesTokenCount": 1500, "candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1120}]}
    model = "gemini-3-pro-image-preview"
    assert cost(gemini({"promptTokenCount": 10, **drawn}, model)) == listed(
        model, input_tokens=10, output_tokens=1500, output_image_tokens=1120
    )


def test_an_image_tool_is_priced_as_its_own_model(cost):
    drawn = {"image_gen": {"input_tokens": 50, "output_tokens": 4000}}
    picture = listed("gpt-image-1", input_tokens=50, output_tokens=4000, output_image_tokens=4000)
    assert (
        cost(responses(tool_usage=drawn, tools=[{"type": "image_generation", "model": "gpt-image-1"}])) == 0.2 + picture
    )
    assert cost(responses(tool_usage=drawn)) is None


def test_openai_bills_searches_and_not_pages(cost):
    output = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    assert cost(responses(output=output)) == 0.22
    assert cost(responses(output=output, tool_usage={"web_search": {"num_requests": 1}})) == 0.21
    assert cost(responses(output=[{"type": "file_search_call"}] * 4)) == 0.21


def test_a_search_costs_its_providers_usual_fee_or_has_no_price(cost):
    searched = {"usage": responses_usage(0), "output": [{"type": "web_search_call"}]}
    assert cost(responses("gpt-5.3-codex", **searched)) == 0.01
    assert cost(responses("deepseek-v4-pro", "https://api.deepseek.com/responses", **searched)) is None


def test_gemini_bills_each_query_and_before_version_3_each_grounded_call(cost):
    grounded = {"candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b", "a", ""]}}]}
    usage = {"promptTokenCount": 0}
    assert cost(gemini(usage, **grounded)) == 0.028
    assert cost(gemini(usage) | {"response": sse([grounded, {"usageMetadata": usage, "candidates": [{}]}])}) == 0.028
    assert cost(gemini(usage, "gemini-2.5-pro", **grounded)) == 0.035


def test_what_geminis_tools_fetched_is_input(cost, report):
    line = gemini({"promptTokenCount": 1000, "toolUsePromptTokenCount": 99_000})
    assert (cost(line), counts(report(jsonl([line])))) == (0.3, [1, 0, 0, 100_000])
