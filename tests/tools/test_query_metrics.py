"""`query_metrics` in the real host, against a real Prometheus that holds known samples."""

import math
import re
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import jsonschema
import pytest
from oncall import answer, documented_manifest, failure_kinds, install
from support import Folder, Process, Reply, Session, error_type, eventually, run, text

START, END = 1772355600, "2026-03-01T10:00:00Z"
MINUTES = range(61)
ODD_LABEL = 'a&b=c + "d" 100% #é 東京'


def samples():
    """An hour of data, a sample a minute, in OpenMetrics."""
    odd = ODD_LABEL.replace('"', r"\"")
    series = {
        "orders_total": lambda minute: 120 * minute,
        "queue_depth": lambda minute: 900 if minute == 37 else 10,
        "hit_ratio": lambda minute: "NaN" if minute % 2 else 0.5,
        f'odd{{name="{odd}"}}': lambda _: 7,
    } | {f'pod_load{{pod="{pod}"}}': lambda _, pod=pod: pod for pod in range(500)}
    lines = [
        f"{name} {value(minute)} {START + 60 * minute}"
        for name, value in series.items()
        for minute in MINUTES
    ]
    return "\n".join([*lines, "# EOF", ""])


def is_ready(url):
    try:
        return build_opener(ProxyHandler({})).open(f"{url}/-/ready").status == 200
    except URLError:
        return False


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Its URL, which has a path prefix."""
    home = tmp_path_factory.mktemp("prometheus")
    (home / "samples").write_text(samples())
    (home / "prometheus.yml").write_text("{}")
    filled = run(
        "promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data", cwd=home
    )
    assert filled.returncode == 0, filled.stderr
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    flags += ["--web.listen-address=127.0.0.1:0", "--web.external-url=http://localhost/prometheus"]
    with Process(["prometheus", *flags], cwd=home) as server:
        address = eventually(lambda: re.search(r'"Listening on".*address=(\S+)', server.stderr))
        url = f"http://{address[1]}/prometheus"
        eventually(lambda: is_ready(url))
        yield url


@pytest.fixture(scope="module")
def host(tmp_path_factory, prometheus):
    folder = install(Folder(tmp_path_factory.mktemp("tools")), "query_metrics")
    with Session(folder, env={"SHOP_URL": prometheus, "UPSTREAM_TIMEOUT": "25s"}) as session:
        yield session


@pytest.fixture(scope="module")
def query(host):
    """Asks about the end of the data, and holds each answer to the published schema."""
    schema = host.tools()["query_metrics"]["outputSchema"]

    def ask(promql, **more):
        found = answer(host.call("query_metrics", {"query": promql, "time": END} | more))
        jsonschema.validate(found, schema)
        return found

    return ask


@pytest.mark.parametrize("time", [END, "2026-03-01T15:30:00+05:30", str(START + 3600)])
def test_an_instant_however_its_time_is_written(query, time):
    assert query("orders_total", time=time)["series"] == [
        {"labels": {"__name__": "orders_total"}, "value": 7200}
    ]


def test_without_a_time_it_asks_about_now(query):
    assert query("time()", time="")["series"][0]["value"] > START + 86400


def test_a_short_range_shows_every_point(query):
    (series,) = query("rate(orders_total[5m])", range="10m", step="5m")["series"]
    assert [point["time"][11:16] for point in series["points"]] == ["09:50", "09:55", "10:00"]
    assert all(math.isclose(point["value"], 2) for point in series["points"])


def test_a_summary_keeps_the_spike(query):
    found = query("queue_depth", range="1h")
    (series,) = found["series"]
    summary = series["summary"]
    assert (summary["count"], summary["min"], summary["max"], summary["last"]) == (61, 10, 900, 10)
    assert summary["max_at"] == "2026-03-01T09:37:00Z"
    assert math.isclose(summary["mean"], (60 * 10 + 900) / 61, rel_tol=1e-5)
    assert "points" not in series and len(series["trend"]) == 12
    assert "summarised" in found["notes"][0]


def test_nan_points_are_counted_and_left_out(query):
    summary = query("hit_ratio", range="1h")["series"][0]["summary"]
    assert (summary["nan_count"], summary["mean"], summary["max"]) == (30, 0.5, 0.5)


@pytest.mark.parametrize(
    ("promql", "value"), [("1/0", "+Inf"), ("-1/0", "-Inf"), ("0/0", "NaN"), ("1e-9 + 0", 1e-9)]
)
def test_scalars_that_json_lacks(query, promql, value):
    found = query(promql)
    assert (found["result_type"], found["series"][0]["value"]) == ("scalar", value)


def test_a_string_and_a_range_selector(query):
    assert query('"hello"')["text"] == "hello"
    points = query("orders_total[90s]")["series"][0]["points"]
    assert [point["value"] for point in points] == [7080, 7200]


def test_a_query_arrives_as_it_was_written(query):
    assert query(f"odd{{name=`{ODD_LABEL}`}}")["series"][0]["labels"]["name"] == ODD_LABEL


def test_the_longest_query_fits_a_request(query):
    assert query("queue_depth #".ljust(8000, "{"))["series"][0]["value"] == 10


def test_no_match_says_so(query):
    found = query("no_such_metric")
    assert found["series"] == [] and "No series matched" in found["notes"][0]


@pytest.mark.parametrize(("window", "shown"), [({}, 25), ({"range": "1h", "step": "5s"}, 10)])
def test_a_large_answer_keeps_the_highest_and_stays_small(query, window, shown):
    found = query("pod_load", **window)
    assert found["series_count"] == 500
    assert [int(s["labels"]["pod"]) for s in found["series"]] == [499 - n for n in range(shown)]
    assert f"from 0 to {499 - shown}" in found["notes"][0]
    assert len(str(found)) < 6000


def test_a_rejected_query_has_prometheuss_own_words(host):
    result = host.call("query_metrics", {"query": "rate(orders_total)"})
    assert error_type(result) == "tool_error" and "expected type range vector" in text(result)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"query": ""}, "query"),
        ({"range": "a while"}, "range"),
        ({"range": "7d", "step": "1s"}, "at least 55s"),
        ({"time": "2026-03-01 10:00"}, "with a zone"),
    ],
)
def test_wrong_arguments_are_named(host, arguments, named):
    result = host.call("query_metrics", {"query": "up"} | arguments)
    assert error_type(result) == "invalid_arguments" and named in text(result)


def test_the_documented_manifest_sends_its_token(folder, upstream):
    manifest = documented_manifest("query_metrics")
    folder.add("query_metrics", manifest.replace("https://metrics.example.com", upstream.url))
    reply = '{"status": "success", "data": {"resultType": "scalar", "result": [1, "42"]}}'
    upstream.routes["/prometheus/api/v1/query"] = Reply(reply)
    done = folder.call("query_metrics", {"query": "42"}, env={"PROMETHEUS_TOKEN": "a-test-token"})
    assert done.returncode == 0 and "42" in done.stdout, done.stderr
    assert upstream.requests[0].headers["Authorization"] == "Bearer a-test-token"


@pytest.mark.parametrize("partial", ["true", "false"])
def test_victoriametrics_partial_answer_is_flagged(folder, serve, upstream, partial):
    data = '{"resultType": "vector", "result": [{"metric": {}, "value": [1, "42"]}]}'
    reply = f'{{"status": "success", "isPartial": {partial}, "data": {data}, "stats": {{}}}}'
    upstream.routes["/api/v1/query"] = Reply(reply)
    install(folder, "query_metrics")
    found = answer(serve(env={"SHOP_URL": upstream.url}).call("query_metrics", {"query": "up"}))
    assert found["series"][0]["value"] == 42
    assert ("partial" in str(found.get("warnings"))) == (partial == "true")


def test_each_upstream_failure_has_its_kind_and_remedy(folder, serve, upstream, otlp):
    install(folder, "query_metrics")
    host = serve(env=otlp.env | {"SHOP_URL": upstream.url, "UPSTREAM_TIMEOUT": "2s"})
    cases = [
        (upstream.hold, "UpstreamTimeout", "within 2s; it may be overloaded"),
        (Reply("who are you?", 401), "UpstreamError", "Authorization header"),
        (Reply("no org id\n", 401), "Misconfigured", "X-Scope-OrgID"),
        (Reply("", 302, {"Location": "/login"}), "UpstreamError", "redirects are not followed"),
        (Reply("<html>Grafana</html>"), "UpstreamBadBody", "PROMETHEUS_URL"),
    ]
    for route, _, said in cases:
        upstream.routes["/api/v1/query"] = route
        assert said in text(host.call("query_metrics", {"query": "up"}))
    host.close()
    assert failure_kinds(otlp.spans()) == [kind for _, kind, _ in cases]
