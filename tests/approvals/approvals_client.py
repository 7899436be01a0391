"""A client's user, who is asked in the way of either era."""

from support import MODERN, Json, Session, eventually

ELICIT = "elicitation/create"


class Asked:
    """One call of a tool, a question at a time."""

    def __init__(self, host: Session, tool: str, arguments: Json, meta: Json | None = None):
        self.host, self.meta = host, meta
        self.params = {"name": tool, "arguments": arguments}
        self.is_modern = MODERN in host.meta.values()
        self.heard = len(host.heard(ELICIT))
        self.id = host.start("tools/call", self.params, meta)

    def question(self) -> Json:
        """The params of the elicitation that is open."""
        if not self.is_modern:
            return eventually(lambda: self.host.heard(ELICIT)[self.heard :])[0]["params"]
        [request] = self.host.result(self.id)["inputRequests"].values()
        return request["params"]

    def retry(self, answer: Json) -> Json:
        """The 2026-07-28 request that carries an answer."""
        asked = self.host.result(self.id)
        answers = dict.fromkeys(asked["inputRequests"], answer)
        return self.params | {"inputResponses": answers, "requestState": asked["requestState"]}

    def answer(self, answer: Json) -> None:
        self.question()
        if self.is_modern:
            self.id = self.host.start("tools/call", self.retry(answer), self.meta)
        else:
            self.host.send({"id": self.host.heard(ELICIT)[self.heard]["id"], "result": answer})
            self.heard += 1

    def result(self) -> Json:
        return self.host.result(self.id)
