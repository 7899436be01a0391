"""Outside a component there is no host, so these tests stand in for it."""

import unittest
from unittest.mock import patch

import app
from belljar import ToolError
from fake_host import fake_host
from web import Response


class ToolTests(unittest.TestCase):
    def test_greets_inside_a_span(self) -> None:
        with fake_host() as host:
            self.assertEqual(app.greet("Ada"), "Hello, Ada!")
        self.assertEqual(host.spans, ["compose greeting"])

    def test_reads_the_account(self) -> None:
        with patch("web.request", return_value=Response(200, b'{"login": "ada"}')):
            self.assertEqual(app.whoami().login, "ada")

    def test_says_when_the_token_is_refused(self) -> None:
        with (
            patch("web.request", return_value=Response(401, b"")),
            self.assertRaisesRegex(ToolError, "GITHUB_TOKEN"),
        ):
            app.whoami()
