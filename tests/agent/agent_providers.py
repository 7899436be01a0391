"""Stand-ins for the two model APIs. They answer 400 to a request that breaks a documented rule."""

import json
import re

from support import Reply

KEY = "plain-words-that-only-we-know-are-a-key"


class Provider:
    """Answers with the replies in `script`, in order."""

    def __init__(self, upstream):
        self.upstream = upstream
        self.script = []
        self.bodies = []
        self.broken_rules = []
        upstream.routes[self.path] = self.answer

    def answer(self, request):
        if not self.authorized(request.headers):
            return self.error(401, f"invalid key: {request.headers}")
        body = json.loads(request.body)
        try:
            assert request.method == "POST"
            assert request.headers["Content-Type"] == "application/json"
            assert body["model"] == "test-model"
            self.check(request.headers, body)
        except (AssertionError, KeyError, TypeError, ValueError) as broken:
            self.broken_rules.append(broken)
            return self.error(400, repr(broken))
        self.bodies.append(body)
        reply = self.script.pop(0)
        return reply(request) if callable(reply) else reply

    def error(self, status, message="no", headers=None, code=None):
        error = {"type": "some_error", "message": message, "code": code}
        return Reply(json.dumps({"type": "error", "error": error}), status, headers or {})

    def check_tools(self, names, schemas, longest):
        assert names and len(set(names)) == len(names)
        assert all(re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", name) for name in names)
        for schema in schemas:
            assert schema["type"] == "object"
            assert not schema.keys() & {"oneOf", "anyOf", "allOf"}


class Anthropic(Provider):
    mode = "anthropic"
    path = "/v1/messages"
    key_variable = "ANTHROPIC_API_KEY"
    base_path = ""

    def __init__(self, upstream):
        super().__init__(upstream)
        self.said = []

    def authorized(self, headers):
        return headers["x-api-key"] == KEY

    def check(self, headers, body):
        assert headers["anthropic-version"] == "2026-10-21"
        assert body.keys() == {"model", "max_tokens", "system", "tools", "messages"}
        assert body["max_tokens"] >= 1
        schemas = [tool["input_schema"] for tool in body["tools"]]
        self.check_tools([tool["name"] for tool in body["tools"]], schemas, 128)
        keys = [key for schema in schemas for key in schema["properties"]]
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in keys)
        assert json.dumps(body).count('"cache_control"') <= 4
        assert body["messages"][0]["role"] == "user"
        waiting = []
        for message in body["messages"]:
            blocks = message["content"]
            assert blocks and all(block.get("text") != "" for block in blocks)
            assert [block["tool_use_id"] for block in blocks[: len(waiting)]] == waiting
            assert all(block["type"] != "tool_result" for block in blocks[len(waiting) :])
            assert message["role"] == "user" or blocks in self.said, "a turn was altered"
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert not waiting

    def reply(self, text="", calls=(), stop=None):
        """Uses 1,000 input tokens, 600 read from the cache and 300 written; and 50 of output."""
        number = len(self.said)
        content = [{"type": "thinking", "thinking": "Hm.", "signature": f"signed-{number}"}]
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
        return Reply(json.dumps(reply | {"usage": usage}))

    def results(self):
        """The text of each result in the last request, and whether it was an error."""
        blocks = self.bodies[-1]["messages"][-1]["content"]
        return [(block["content"], block["is_error"]) for block in blocks]

    def offered(self):
        return [tool["name"] for tool in self.bodies[-1]["tools"]]

    def out_of_credit(self):
        return self.error(429)


class OpenAi(Provider):
    mode = "openai"
    path = "/v1/chat/completions"
    key_variable = "OPENAI_API_KEY"
    base_path = "/v1"
    replies = 0

    def authorized(self, headers):
        return headers["Authorization"] == f"Bearer {KEY}"

    def check(self, headers, body):
        assert body.keys() == {"model", "max_completion_tokens", "messages", "tools"}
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
                assert call["id"] and call["type"] == "function"
                assert isinstance(json.loads(call["function"]["arguments"]), dict)
                waiting.append(call["id"])
        assert not waiting

    def reply(self, text="", calls=(), stop=None):
        """The same usage as `Anthropic.reply`. Arguments that are a string go as they are."""
        message = {"role": "assistant", "content": text or None, "refusal": None}
        for index, (name, given) in enumerate(calls):
            arguments = given if isinstance(given, str) else json.dumps(given)
            call = {"id": f"id_{self.replies}_{index}", "type": "function"}
            call["function"] = {"name": name, "arguments": arguments}
            message.setdefault("tool_calls", []).append(call)
        self.replies += 1
        usage = {
            "prompt_tokens": 1000,
            "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
            "completion_tokens": 50,
        }
        choice = {"message": message, "finish_reason": stop or ("tool_calls" if calls else "stop")}
        reply = {"id": "r1", "model": "test-model-1", "choices": [choice], "usage": usage}
        return Reply(json.dumps(reply))

    def results(self):
        messages = self.bodies[-1]["messages"]
        last_turn = max(at for at, it in enumerate(messages) if it["role"] == "assistant")
        texts = [message["content"] for message in messages[last_turn + 1 :]]
        return [(text.removeprefix("Error: "), text.startswith("Error: ")) for text in texts]

    def offered(self):
        return [tool["function"]["name"] for tool in self.bodies[-1]["tools"]]

    def out_of_credit(self):
        return self.error(429, code="insufficient_quota")
