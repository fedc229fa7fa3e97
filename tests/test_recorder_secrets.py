"""The log holds no credential and stays out of version control, and prompts stay as they were sent."""

import json
import shutil
import subprocess

import anthropic
import pytest
from checks import causes
from recorders import CALL, client, logged, proxy, send

pytest_plugins = ["recorder_fixtures"]

SECRET = "SECRET0123456789abcdef"
MCP_URLS = [
    f"https://mcp.test/sse?token={SECRET}",
    f"https://mcp.test/mcp?profile={SECRET}",
    f"https://mcp.test/api/mcp/s/{SECRET}==/mcp",
    "https://mcp.test/SECRET/sse",
    f"https://user:{SECRET}@mcp.test/mcp",
    f"wss://mcp.test/mcp#{SECRET}",
    f"https://[mcp.test/{SECRET}",
]
SECRET_FIELDS = [
    {"aws_access_key_id": SECRET, "aws_secret_access_key": SECRET + "/+", "aws_session_token": SECRET + "=="},
    {"vertex_credentials": json.dumps({"type": "service_account", "private_key": f"-----\n{SECRET}\n-----"})},
    {"vertex_credentials": {"type": "service_account", "private_key": SECRET}},
    {"fallbacks": [{"model": "other", "litellm_params": {"api_key": SECRET}}]},
    {"data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": SECRET}}}]},
    {"dataSources": [{"parameters": {"key": SECRET, "embeddingKey": SECRET, "connectionString": SECRET}}]},
    {"providerOptions": {"gateway": {"byok": {"anthropic": [{"apiKey": SECRET}]}}}},
    {"azure_ad_token": SECRET, "client_secret": SECRET, "metadata": {"password": SECRET}},
    {"tools": [{"type": "mcp", "server_url": MCP_URLS[0], "headers": {"X-Custom": SECRET}}]},
    {"input": [{"type": "additional_tools", "tools": [{"type": "mcp", "authorization": SECRET}]}]},
    *({"mcp_servers": [{"type": "url", "name": "tracker", "url": url}]} for url in MCP_URLS),
]


def stored(logs):
    return "".join(path.read_text() for path in logs.glob("*.jsonl"))


def test_no_field_keeps_its_secret_even_if_the_response_repeats_it(recorded, upstream, logs):
    upstream.failures = [400] * len(SECRET_FIELDS)
    with recorded() as sdk:
        for fields in SECRET_FIELDS:
            with pytest.raises(anthropic.BadRequestError, match="SECRET"):
                sdk.messages.create(**CALL | {"system": "Hi"}, extra_body=fields)
    assert len(logged(logs)) == len(SECRET_FIELDS)
    assert [line for line in stored(logs).splitlines() if "SECRET" in line] == []


def test_the_upstreams_login_and_path_token_are_not_stored_when_repeated(upstream, logs):
    upstream.failures = [401]
    with proxy(upstream.url.replace("//", "//user:PASSWORD0123456789@"), logs) as url:
        assert send(url, f"/{SECRET}/v1/messages", CALL | {"system": "PASSWORD0123456789"}) == 401
    assert [word for word in ("bad key", "SECRET", "PASSWORD") if word in stored(logs)] == ["bad key"]


@pytest.mark.parametrize(
    "text",
    [
        f"keys:\nsk-proj-{SECRET}\n\tsk-ant-{SECRET}",
        "ASIASECRET0123456789",
        f"ya29.{SECRET}{SECRET}",
        f"https://bucket.test/a.png?X-Amz-Security-Token={SECRET}%2B{SECRET}&X-Amz-Signature={SECRET}{SECRET}",
    ],
)
def test_a_key_in_a_prompt_is_replaced_at_the_same_length(upstream, logs, text):
    client(upstream.url, logs).messages.create(**CALL | {"system": text})
    system = logged(logs)[0]["request"]["system"]
    assert ("SECRET" in system, len(system)) == (False, len(text))


def test_what_only_sounds_like_a_secret_is_kept(recorded, upstream, logs):
    page = "https://example.test/guide/0123456789abcdef0123?page=2"
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"api_key": {"type": "string"}}}
    use = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"token": "a", "url": page}}
    fields = {
        "tools": [
            {"name": "look", "description": page, "input_schema": schema, "input_examples": [{"api_key": "a"}]},
            {"type": "file_search", "filters": {"type": "eq", "key": "author", "value": "Kim"}},
        ],
        "messages": [{"role": "assistant", "content": [use]}, {"role": "user", "content": page}],
        "mcp_servers": [{"type": "url", "name": "tracker", "url": "https://mcp.test:8443/v1/mcp"}],
        "prompt_cache_key": "tenant-0123456789",
        "chat_template_kwargs": {"eos_token": "<|end_of_text|>"},
    }
    with recorded() as sdk:
        sdk.messages.create(**CALL, extra_body=fields, extra_headers={"x-portkey-model": CALL["model"]})
        others = {"metadata": {"page": page}, "extra_headers": {"x-model": CALL["model"]}}
        sdk.messages.create(**CALL, extra_body=fields | others)
    first, second = (line["request"] for line in logged(logs))
    assert json.dumps(first) == json.dumps(json.loads(upstream.received[0][2]))
    assert (second["messages"], logged(logs)[1]["response"]["model"]) == (fields["messages"], CALL["model"])


def test_a_token_that_is_renewed_makes_no_break(upstream, logs, report):
    for number in range(2):
        server = {"type": "url", "name": "a", "url": f"{MCP_URLS[0]}{number}", "authorization_token": f"t{number}"}
        client(upstream.url, logs).messages.create(**CALL, extra_body={"mcp_servers": [server]})
    first, second = (line["request"] for line in logged(logs))
    assert (first, causes(report(logs))) == (second, {})


def test_accounts_can_be_told_apart_but_not_named(recorded, upstream, logs):
    private = ["anthropic-organization-id", "anthropic-workspace-id", "openai-organization", "openai-project"]
    private += ["x-litellm-model-api-base"]
    public = {"x-ms-region": "East US", "x-litellm-model-id": "deployment-1"}
    with recorded() as sdk:
        for account in ("PRIVATE-a", "PRIVATE-a", "PRIVATE-b"):
            upstream.headers = dict.fromkeys(private, account) | public
            sdk.messages.create(**CALL, extra_headers={"OpenAI-Project": account, "User-Agent": "claude-cli/2.1"})
    first, same, other = (line["response_headers"] for line in logged(logs))
    assert (first == same, first.items() >= public.items()) == (True, True)
    assert [name for name in first if first[name] != other[name]] == private
    assert logged(logs)[0]["headers"].items() >= {
        ("openai-project", first["openai-project"]),
        ("user-agent", "claude-cli/2.1"),
    }
    assert "PRIVATE" not in stored(logs)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("is_deleted", [False, True])
def test_git_does_not_see_a_folder_that_the_recorder_made(recorded, logs, is_deleted):
    subprocess.run(["git", "init", "-q"], cwd=logs.parent, check=True)
    with recorded() as sdk:
        if is_deleted:
            shutil.rmtree(logs, ignore_errors=True)
        sdk.messages.create(**CALL)
    status = subprocess.run(["git", "status", "--porcelain"], cwd=logs.parent, check=True, capture_output=True)
    assert (status.stdout, len(logged(logs))) == (b"", 1)


def test_a_folder_that_was_there_gets_nothing_but_the_log(recorded, logs):
    logs.mkdir()
    with recorded() as sdk:
        sdk.messages.create(**CALL)
    assert [path.suffix for path in logs.iterdir()] == [".jsonl"]
