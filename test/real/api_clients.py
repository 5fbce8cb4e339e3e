"""Uses the official Messages and Responses clients against the simulator. usage: api_clients.py URL"""

import sys

import anthropic
import openai

url = sys.argv[1]
# Both clients check each reply against their own schema of the API.
claude = anthropic.Anthropic(base_url=url, api_key="none", _strict_response_validation=True)
gpt = openai.OpenAI(base_url=url + "/v1", api_key="none", _strict_response_validation=True)
listed = openai.OpenAI(base_url=url + "/v1", api_key="none").models.list().data[0]
model, too_long = listed.id, "a " * listed.max_model_len


def check_messages() -> None:
    system = [{"type": "text", "text": "rule " * 50, "cache_control": {"type": "ephemeral"}}]
    messages = [{"role": "user", "content": "ask " * 150}]
    assert claude.messages.count_tokens(model=model, system=system, messages=messages).input_tokens == 200
    first = claude.messages.create(model=model, system=system, messages=messages, max_tokens=60)
    assert (first.usage.input_tokens, first.usage.output_tokens, first.stop_reason) == (
        200,
        60,
        "max_tokens",
    ), first

    result = {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "go on"}]}
    messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    with claude.messages.stream(model=model, system=system, messages=messages, max_tokens=5) as stream:
        second = stream.get_final_message()
    assert len(second.content[0].text.split()) == second.usage.output_tokens == 5, second
    # Of 262 tokens, four whole blocks are cached.
    assert (second.usage.input_tokens, second.usage.cache_read_input_tokens) == (6, 256), second

    try:
        claude.messages.create(model=model, messages=[{"role": "user", "content": too_long}], max_tokens=1)
        sys.exit("a prompt past the limit was accepted")
    except anthropic.BadRequestError as error:
        assert error.body["error"]["type"] == "invalid_request_error", error


def check_responses() -> None:
    ask = {"model": model, "instructions": "law " * 50}
    first = gpt.responses.create(**ask, input="ask " * 150, max_output_tokens=60)
    assert (first.usage.input_tokens, first.usage.output_tokens, first.status) == (200, 60, "incomplete"), (
        first
    )
    assert len(first.output_text.split()) == 60, first

    result = {"type": "function_call_output", "call_id": "c", "output": "go on"}
    with gpt.responses.stream(
        **ask, input=[{"role": "user", "content": "ask " * 150}, *first.output, result]
    ) as stream:
        events = list(stream)
        second = stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events))), events
    assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == second.output_text, (
        events
    )
    assert (second.usage.input_tokens, second.usage.input_tokens_details.cached_tokens) == (262, 256), second

    try:
        gpt.responses.create(model=model, input=too_long)
        sys.exit("a prompt past the limit was accepted")
    except openai.BadRequestError as error:
        assert "maximum context length" in error.message, error


check_messages()
check_responses()
