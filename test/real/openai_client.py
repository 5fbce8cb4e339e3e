"""Uses the official OpenAI client against the simulator. usage: openai_client.py URL"""

import sys

import openai

client = openai.OpenAI(base_url=sys.argv[1] + "/v1", api_key="none")
model = client.models.list().data[0]
messages = [{"role": "user", "content": "word " * 200}]

first = client.chat.completions.create(model=model.id, messages=messages, max_tokens=60)
assert (first.usage.prompt_tokens, first.usage.completion_tokens) == (200, 60), first
assert len(first.choices[0].message.content.split()) == 60, first

messages += [first.choices[0].message.model_dump(), {"role": "user", "content": "go on"}]
options = {"stream": True, "stream_options": {"include_usage": True}}
chunks = list(client.chat.completions.create(model=model.id, messages=messages, max_tokens=5, **options))
assert len("".join(c.choices[0].delta.content for c in chunks[:-1]).split()) == 5, chunks
assert chunks[-1].usage.prompt_tokens_details.cached_tokens == 256, chunks[-1]  # the reply's too

try:
    too_long = [{"role": "user", "content": "a " * model.max_model_len}]
    client.chat.completions.create(model=model.id, messages=too_long)
    sys.exit("a prompt past the limit was accepted")
except openai.BadRequestError as error:
    assert "maximum context length" in error.message, error
