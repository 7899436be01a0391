"""Stand-ins for the model APIs. They answer 400 to a request that breaks a documented rule."""

import json
import re
from dataclasses import dataclass

import pytest
from support import Reply

KEY = "plain-words-that-only-we-know-are-a-key"
SOON = {"retry-after": "0"}
EVENT_STREAM = {"Content-Type": "text/event-stream; charset=utf-8"}

only_streamed = pytest.mark.parametrize("streamed", ["streamed"], indirect=True)


def just(*providers):
    return pytest.mark.parametrize("model", providers, indirect=True)


@dataclass
class Said:
    """A reply, which goes as a stream if one is asked for."""

    document: dict
    events: list | None = None


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def frames(events):
    """Events as bytes. One that is a function is called when the stream reaches it."""
    yield b": a comment, as gateways send\r\n\r\n"
    for event in events:
        if callable(event):
            event()
        else:
            yield f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()


def arrays_have_items(schema):
    if isinstance(schema, dict):
        is_sound = schema.get("type") != "array" or "items" in schema
        return is_sound and all(map(arrays_have_items, schema.values()))
    return not isinstance(schema, list) or all(map(arrays_have_items, schema))


class Provider:
    """Answers with the replies in `script`, in order.

    Each uses 1,000 input tokens, 600 read from the cache and 300 written; and 50 of output.
    """

    mode = "openai"
    key_variable = "OPENAI_API_KEY"
    base_path = "/v1"
    most_tools = 128
    settings = ()

    def __init__(self, upstream):
        self.upstream = upstream
        self.script = []
        self.bodies = []
        self.said = []
        self.broken_rules = []
        upstream.routes[self.path] = self.answer
        self.env = dict(self.settings) | {
            "LLM_MODE": self.mode,
            "LLM_MODEL": "test-model",
            "LLM_BASE_URL": upstream.url + self.base_path,
            self.key_variable: KEY,
        }

    def authorized(self, headers):
        return headers["Authorization"] == f"Bearer {KEY}"

    def answer(self, request):
        if not self.authorized(request.headers):
            return self.error(401, f"invalid key: {request.headers}")
        body = json.loads(request.body)
        try:
            assert request.method == "POST"
            assert request.headers["Content-Type"] == "application/json"
            assert body["model"].startswith("test-model")
            self.check(request.headers, body)
        except (AssertionError, KeyError, TypeError, ValueError) as broken:
            self.broken_rules.append(broken)
            return self.error(400, repr(broken))
        self.bodies.append(body)
        reply = self.script.pop(0)
        if not isinstance(reply, Said):
            return reply(request) if callable(reply) else reply
        self.deliver(reply.document, body)
        if body.get("stream"):
            return Reply(frames(reply.events or self.events(reply.document)), 200, EVENT_STREAM)
        return Reply(json.dumps(reply.document))

    def deliver(self, document, body):
        """Notes what a reply answered."""

    def error(self, status, message="no", headers=None, **labels):
        error = {"type": "some_error", "message": message, "code": None} | labels
        return Reply(json.dumps({"type": "error", "error": error}), status, headers or {})

    def out_of_credit(self):
        return self.error(429, code="insufficient_quota")

    def check_tools(self, names, schemas, longest):
        assert 0 < len(set(names)) == len(names) <= self.most_tools
        assert all(re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", name) for name in names)
        for schema in schemas:
            assert schema["type"] == "object" and arrays_have_items(schema)
            assert not schema.keys() & {"oneOf", "anyOf", "allOf"}

    def sent(self):
        """The last request, as text."""
        return json.dumps(self.bodies[-1], ensure_ascii=False)


class Anthropic(Provider):
    mode = "anthropic"
    path = "/v1/messages"
    key_variable = "ANTHROPIC_API_KEY"
    base_path = ""
    most_tools = 1000

    def __init__(self, upstream):
        super().__init__(upstream)
        self.signed = {}

    def authorized(self, headers):
        return headers["x-api-key"] == KEY

    def prefix(self, body, length):
        text = json.dumps([body["system"], body["tools"], body["messages"][:length]])
        return text.replace(', "cache_control": {"type": "ephemeral"}', "")

    def mended(self):
        """What was said, with `{}` for streamed arguments that were no object."""
        sound = {"input": {}}
        return [
            [it if isinstance(it.get("input", {}), dict) else it | sound for it in blocks]
            for blocks in self.said
        ]

    def deliver(self, document, body):
        for block in document.get("content", [])[:1]:
            self.signed[block["signature"]] = self.prefix(body, None)

    def check(self, headers, body):
        assert headers["anthropic-version"] == "2026-10-21"
        needed = {"model", "max_tokens", "system", "tools", "messages"}
        assert body.keys() - {"stream", "output_config"} == needed and body["max_tokens"] >= 1
        schemas = [tool["input_schema"] for tool in body["tools"]]
        self.check_tools([tool["name"] for tool in body["tools"]], schemas, 128)
        keys = [key for schema in schemas for key in schema["properties"]]
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in keys)
        assert json.dumps(body).count('"cache_control"') <= 4
        assert body["messages"][0]["role"] == "user"
        waiting = []
        for at, message in enumerate(body["messages"]):
            blocks = message["content"]
            assert blocks and all(block.get("text") != "" for block in blocks)
            assert [block["tool_use_id"] for block in blocks[: len(waiting)]] == waiting
            assert all(block["type"] != "tool_result" for block in blocks[len(waiting) :])
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if blocks[0]["type"] == "thinking":
                assert blocks in self.said + self.mended(), "a turn was altered"
                before = self.signed[blocks[0]["signature"]]
                assert self.prefix(body, at) == before, "what came before thinking has changed"
            elif waiting:
                [whole] = [said for said in self.said if said[1:] == blocks]
                before = self.signed[whole[0]["signature"]]
                assert self.prefix(body, at) != before, "thinking was dropped for no reason"
        assert not waiting

    def reply(self, text="", calls=(), stop=None):
        number = len(self.said)
        content = [{"type": "thinking", "thinking": "Hm, well.", "signature": f"signed-{number}"}]
        content += [{"type": "text", "text": text}] if text else []
        for index, (name, arguments) in enumerate(calls):
            id = f"id_{number}_{index}"
            content.append({"type": "tool_use", "id": id, "name": name, "input": arguments})
        self.said.append(content)
        usage = {
            "input_tokens": 100,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 300,
            "output_tokens": 50,
        }
        stop = stop or ("tool_use" if calls else "end_turn")
        reply = {"id": "r1", "model": "test-model-1", "content": content, "stop_reason": stop}
        return Said(reply | {"usage": usage})

    def events(self, reply):
        usage = reply["usage"] | {"output_tokens": 1}
        start = reply | {"content": [], "stop_reason": None, "usage": usage}
        events = [{"type": "message_start", "message": start}, {"type": "ping"}]
        for index, block in enumerate(reply["content"]):
            kind = block["type"]
            if kind == "tool_use":
                empty, parts = {"input": {}}, pieces(json.dumps(block["input"]))
                parts = ["", *parts] if block["input"] != {} else [""]
                deltas = [{"type": "input_json_delta", "partial_json": it} for it in parts]
            else:
                empty = {kind: ""}
                deltas = [{"type": f"{kind}_delta", kind: it} for it in pieces(block[kind])]
            if kind == "thinking":
                empty["signature"] = ""
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            at = {"index": index}
            events.append(at | {"type": "content_block_start", "content_block": block | empty})
            events += [at | {"type": "content_block_delta", "delta": it} for it in deltas]
            events.append(at | {"type": "content_block_stop"})
        end = {"delta": {"stop_reason": reply["stop_reason"]}}
        end["usage"] = {"input_tokens": None, "output_tokens": 50}
        return [*events, end | {"type": "message_delta"}, {"type": "message_stop"}]

    def results(self):
        """The text of each result in the last request, and whether it was an error."""
        blocks = self.bodies[-1]["messages"][-1]["content"]
        return [(block["content"], block["is_error"]) for block in blocks]

    def offered(self):
        return [tool["name"] for tool in self.bodies[-1]["tools"]]

    def effort(self):
        return self.bodies[-1]["output_config"]["effort"]

    def out_of_credit(self):
        details = {"error_code": "enforced_spend_limit_reached"}
        return self.error(429, type="rate_limit_error", details=details)


def labelled(texts):
    return [(text.removeprefix("Error: "), text.startswith("Error: ")) for text in texts]


def as_text(arguments):
    """Arguments that are a string go as they are."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class OpenAi(Provider):
    """Chat Completions. Like Ollama it reads only `max_tokens`; like DeepSeek it wants its
    reasoning back; and like Gemini, its signatures."""

    path = "/v1/chat/completions"
    limits = frozenset({"max_tokens"})

    def check(self, headers, body):
        optional = {"stream", "stream_options", "reasoning_effort"}
        [limit] = body.keys() - optional - {"model", "messages", "tools"}
        assert limit in self.limits
        assert body.get("stream_options") == (body.get("stream") and {"include_usage": True})
        assert all(tool["type"] == "function" for tool in body["tools"])
        functions = [tool["function"] for tool in body["tools"]]
        self.check_tools([f["name"] for f in functions], [f["parameters"] for f in functions], 64)
        waiting = []
        for message in body["messages"]:
            assert isinstance(message["content"], str)
            if message["role"] == "tool":
                waiting.remove(message["tool_call_id"])
                continue
            assert not waiting and message["role"] in {"system", "user", "assistant"}
            assert message.get("tool_calls") != []
            for call in message.get("tool_calls", []):
                assert call["id"] and call["type"] == "function" and "index" not in call
                assert isinstance(json.loads(call["function"]["arguments"]), dict)
                waiting.append(call["id"])
                if call["id"].startswith("id_"):
                    said = self.said[int(call["id"].split("_")[1])]
                    assert call["extra_content"] == {"google": {"thought_signature": call["id"]}}
                    for key in ["reasoning_content", "reasoning_details"]:
                        assert message[key] == said[key]
        assert not waiting

    def reply(self, text="", calls=(), stop=None):
        number = len(self.said)
        message = {"role": "assistant", "content": text or None, "refusal": None}
        message["reasoning_content"] = f"Thought number {number}."
        message["reasoning_details"] = [
            {"type": "reasoning.text", "index": 0, "format": "x-v1", "text": "Let me see."},
            {"type": "reasoning.encrypted", "index": 0, "format": "x-v1", "data": "sealed"},
        ]
        for index, (name, given) in enumerate(calls):
            call = {"id": f"id_{number}_{index}", "type": "function"}
            call["function"] = {"name": name, "arguments": as_text(given)}
            call["extra_content"] = {"google": {"thought_signature": call["id"]}}
            message.setdefault("tool_calls", []).append(call)
        self.said.append(message)
        usage = {
            "prompt_tokens": 1000,
            "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
            "completion_tokens": 50,
            "total_tokens": 1050,
        }
        choice = {"message": message, "finish_reason": stop or ("tool_calls" if calls else "stop")}
        return Said({"id": "r1", "model": "test-model-1", "choices": [choice], "usage": usage})

    def deltas(self, index, call):
        first = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        parts = pieces(call["function"]["arguments"])
        return [first, *({"index": index, "function": {"arguments": it}} for it in parts)]

    def events(self, reply):
        [choice] = reply["choices"]
        message = choice["message"]
        thought, sealed = message["reasoning_details"]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": it} for it in pieces(message["reasoning_content"])]
        deltas += [
            {"reasoning_details": [thought | {"text": it}]} for it in pieces(thought["text"])
        ]
        deltas += [{"reasoning_details": [sealed]}]
        deltas += [{"role": "assistant", "content": it} for it in pieces(message["content"] or "")]
        for index, call in enumerate(message.get("tool_calls", [])):
            deltas += [{"content": None, "tool_calls": [it]} for it in self.deltas(index, call)]
        choices = [{"delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"delta": {}} | {key: it for key, it in choice.items() if key != "message"})
        chunks = [reply | {"choices": [it], "usage": None} for it in choices]
        return [*chunks, reply | {"choices": []}, "[DONE]"]

    def results(self):
        messages = self.bodies[-1]["messages"]
        last_turn = max(at for at, it in enumerate(messages) if it["role"] == "assistant")
        return labelled(message["content"] for message in messages[last_turn + 1 :])

    def offered(self):
        return [tool["function"]["name"] for tool in self.bodies[-1]["tools"]]

    def effort(self):
        return self.bodies[-1]["reasoning_effort"]


class Gemini(OpenAi):
    """Streams calls with no index, and each signature in a piece of its own."""

    def deltas(self, index, call):
        signature = {"extra_content": call["extra_content"]}
        return [{key: it for key, it in call.items() if key not in signature}, signature]


class Responses(Provider):
    path = "/v1/responses"
    settings = (("LLM_API", "responses"),)

    def check(self, headers, body):
        needed = {"model", "max_output_tokens", "instructions", "input", "tools", "include"}
        assert body.keys() - {"stream", "reasoning", "store"} == needed and body["store"] is False
        assert body["include"] == ["reasoning.encrypted_content"]
        tools = body["tools"]
        assert all((tool["type"], tool["strict"]) == ("function", False) for tool in tools)
        self.check_tools([it["name"] for it in tools], [it["parameters"] for it in tools], 64)
        waiting = []
        for at, item in enumerate(body["input"]):
            if item.get("type") == "function_call":
                assert isinstance(json.loads(item["arguments"]), dict)
                reasoning = self.said[int(item["call_id"].split("_")[1])][0]
                assert reasoning in body["input"][:at], "a call came without its reasoning"
                waiting.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                waiting.remove(item["call_id"])
            else:
                assert not waiting
                assert isinstance(item.get("content"), str) or any(item in it for it in self.said)
        assert not waiting

    def reply(self, text="", calls=(), stop=None):
        number = len(self.said)
        output = [{"type": "reasoning", "id": f"rs_{number}", "encrypted_content": "sealed"}]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"type": "message", "role": "assistant", "phase": "final_answer"}
            output.append(message | {"id": f"msg_{number}", "content": content})
        for index, (name, given) in enumerate(calls):
            call = {"type": "function_call", "id": f"fc_{number}_{index}", "name": name}
            output.append(call | {"call_id": f"id_{number}_{index}", "arguments": as_text(given)})
        self.said.append(output)
        usage = {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 30},
        }
        reply = {"id": "r1", "model": "test-model-1", "output": output, "usage": usage}
        reply |= {"status": "incomplete" if stop else "completed", "error": None}
        return Said(reply | {"incomplete_details": stop and {"reason": stop}})

    def events(self, reply):
        begun = reply | {"status": "in_progress", "output": [], "error": None}
        events = [{"type": "response.created", "response": begun}]
        for item in reply["output"]:
            for part in item.get("content", []):
                kind = "response.output_text.delta"
                events += [{"type": kind, "delta": it} for it in pieces(part["text"])]
            events.append({"type": "response.output_item.done", "item": item})
        return [*events, {"type": f"response.{reply['status']}", "response": reply}]

    def results(self):
        items = self.bodies[-1]["input"]
        last_call = max(at for at, it in enumerate(items) if it.get("type") == "function_call")
        return labelled(item["output"] for item in items[last_call + 1 :])

    def offered(self):
        return [tool["name"] for tool in self.bodies[-1]["tools"]]

    def effort(self):
        return self.bodies[-1]["reasoning"]["effort"]
