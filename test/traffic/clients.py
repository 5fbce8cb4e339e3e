"""Holds conversations through outside libraries, and prints the token counts that those saw, as JSON.

Each conversation has three turns, and all have the same system prompt.

usage: clients.py clients URL          the official OpenAI and Anthropic clients, streaming and not
       clients.py litellm URL FILE     LiteLLM, which writes its standard log to FILE
       clients.py spans URL FILE       the official clients under OpenTelemetry, which writes FILE in OTLP
                                       and FILE.console as its console exporter does
"""

import asyncio
import json
import sys
from collections.abc import Callable
from typing import Any

import anthropic
import openai

MODEL = "standin"
KEY = "sk-MARKED-key"
SYSTEM = "MARKED rules. " + "You help with code, and you answer briefly. " * 30

Messages = list[Any]
# A turn sends the messages, and returns the reply's text and the tokens of the prompt and of the reply.
Turn = Callable[[Messages], tuple[str, int, int]]


def converse(turns: list[Turn]) -> None:
    counts = []
    histories: list[Messages] = [[] for _ in turns]
    for step in range(3):
        for number, (turn, history) in enumerate(zip(turns, histories, strict=True)):
            question = f"MARKED question {step} of conversation {number}. " + "Say more about it. " * 12
            history.append({"role": "user", "content": question})
            text, prompt, reply = turn(list(history))
            history.append({"role": "assistant", "content": text})
            counts.append({"conversation": number, "in": prompt, "out": reply})
    print(json.dumps(counts))


def with_system(messages: Messages) -> Messages:
    return [{"role": "system", "content": SYSTEM}, *messages]


def whole_prompt(usage: Any) -> int:
    """The Messages API counts cached tokens apart."""
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return int(usage.input_tokens + cached)


def official_turns(url: str) -> list[Turn]:
    gpt: Any = openai.OpenAI(base_url=url + "/v1", api_key=KEY)
    claude: Any = anthropic.Anthropic(base_url=url, api_key=KEY)

    def chat(messages: Messages) -> tuple[str, int, int]:
        reply = gpt.chat.completions.create(model=MODEL, messages=with_system(messages))
        return reply.choices[0].message.content, reply.usage.prompt_tokens, reply.usage.completion_tokens

    def chat_stream(messages: Messages) -> tuple[str, int, int]:
        options = {"stream": True, "stream_options": {"include_usage": True}}
        chunks = list(gpt.chat.completions.create(model=MODEL, messages=with_system(messages), **options))
        text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
        return text, chunks[-1].usage.prompt_tokens, chunks[-1].usage.completion_tokens

    def responses(messages: Messages) -> tuple[str, int, int]:
        reply = gpt.responses.create(model=MODEL, instructions=SYSTEM, input=messages)
        return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens

    def responses_stream(messages: Messages) -> tuple[str, int, int]:
        events = list(gpt.responses.create(model=MODEL, instructions=SYSTEM, input=messages, stream=True))
        reply = events[-1].response
        return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens

    def message(messages: Messages) -> tuple[str, int, int]:
        reply = claude.messages.create(model=MODEL, system=SYSTEM, messages=messages, max_tokens=20)
        return reply.content[0].text, whole_prompt(reply.usage), reply.usage.output_tokens

    def message_stream(messages: Messages) -> tuple[str, int, int]:
        with claude.messages.stream(model=MODEL, system=SYSTEM, messages=messages, max_tokens=20) as stream:
            reply = stream.get_final_message()
        return reply.content[0].text, whole_prompt(reply.usage), reply.usage.output_tokens

    return [chat, chat_stream, responses, responses_stream, message, message_stream]


def run_litellm(url: str, path: str) -> None:
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    logged: asyncio.Queue[str] = asyncio.Queue()

    class Logger(CustomLogger):  # type: ignore[misc]
        async def async_log_success_event(self, kwargs: Any, *_: Any, **__: Any) -> None:
            logged.put_nowait(json.dumps(kwargs["standard_logging_object"], default=str))

    litellm.callbacks = [Logger()]
    loop = asyncio.new_event_loop()
    gpt = {"model": "openai/" + MODEL, "api_base": url + "/v1", "api_key": KEY}
    claude = {"model": "anthropic/" + MODEL, "api_base": url, "api_key": KEY, "max_tokens": 20}

    def call(request: Any) -> Any:
        reply = loop.run_until_complete(request)
        with open(path, "a") as log:
            print(loop.run_until_complete(asyncio.wait_for(logged.get(), 30)), file=log)
        return reply

    def chat(messages: Messages) -> tuple[str, int, int]:
        reply = call(litellm.acompletion(messages=with_system(messages), user="MARKED-user", **gpt))
        return reply.choices[0].message.content, reply.usage.prompt_tokens, reply.usage.completion_tokens

    def responses(messages: Messages) -> tuple[str, int, int]:
        reply = call(litellm.aresponses(instructions=SYSTEM, input=messages, **gpt))
        return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens

    def message(messages: Messages) -> tuple[str, int, int]:
        raw = call(litellm.anthropic.messages.acreate(system=SYSTEM, messages=messages, **claude))
        usage = anthropic.types.Usage(**raw["usage"])
        return raw["content"][0]["text"], whole_prompt(usage), usage.output_tokens

    converse([chat, responses, message])


def run_spans(url: str, path: str) -> None:
    from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
    from opentelemetry.instrumentation.genai.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    with open(path + ".console", "w") as console:
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(FileSpanExporter(path)))
        provider.add_span_processor(BatchSpanProcessor(ConsoleSpanExporter(out=console)))
        OpenAIInstrumentor().instrument(tracer_provider=provider)
        AnthropicInstrumentor().instrument(tracer_provider=provider)
        converse(official_turns(url))
        provider.shutdown()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["clients", url]:
            converse(official_turns(url))
        case ["litellm", url, path]:
            run_litellm(url, path)
        case ["spans", url, path]:
            run_spans(url, path)
        case _:
            sys.exit(__doc__)
