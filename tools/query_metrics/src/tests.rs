use std::time::Duration;

use belljar_sdk::testing::TestHost;
use serde_json::{Value as Json, json};

use super::*;

fn answer(result_type: &str, result: Json) -> Json {
    let reply = json!({"status": "success", "data": {"resultType": result_type, "result": result}});
    serde_json::to_value(read(&Response::new(200, reply.to_string())).unwrap()).unwrap()
}

fn series(values: impl IntoIterator<Item = impl ToString>) -> Json {
    let points =
        values.into_iter().enumerate().map(|(at, value)| json!([at * 60, value.to_string()]));
    json!({"metric": {"job": "shop"}, "values": points.collect::<Vec<_>>()})
}

#[test]
fn asks_for_an_instant_or_a_range() {
    let host = TestHost::new();
    let body =
        r#"{"data": {"resultType": "vector", "result": []}, "warnings": ["w"], "infos": ["i"]}"#;
    host.on_http(move |_| Ok(Response::new(200, body)));
    let prometheus =
        Upstream { url: "http://metrics.test/prom/".into(), timeout: Duration::from_secs(2) };
    let instant = Window::new(Some(""), None, Some("1970-01-01T02:00:00+01:00"), 0.0).unwrap();
    let range = Window::new(Some("30m"), None, None, 7200.0).unwrap();
    for window in [instant, range] {
        let answer = evaluate(&prometheus, "a+b&c#", &window).unwrap();
        assert_eq!(answer.warnings, ["w", "i"]);
        assert!(answer.notes[0].starts_with("No series matched"));
    }
    let targets: Vec<_> = host.requests().iter().map(|request| request.url.to_string()).collect();
    assert_eq!(
        targets,
        [
            "http://metrics.test/prom/api/v1/query?time=3600&query=a%2Bb%26c%23&timeout=2",
            "http://metrics.test/prom/api/v1/query_range?start=5400&end=7200&step=30&query=a%2Bb%26c%23&timeout=2",
        ]
    );
    assert_eq!(host.span("evaluate query").attributes["promql.query"], Value::content("a+b&c#"));
}

#[test]
fn a_wrong_time_names_its_argument() {
    for (argument, arguments) in [
        ("range", json!({"query": "up", "range": "-5m"})),
        ("step", json!({"query": "up", "step": "1m"})),
        ("step", json!({"query": "up", "range": "30d", "step": "1s"})),
        ("time", json!({"query": "up", "time": "2026-03-01 09:30"})),
        ("time", json!({"query": "up", "time": "1800000000000"})),
    ] {
        let error = TestHost::new().call("query_metrics", arguments).unwrap_err();
        assert!(error.is_invalid_arguments() && error.message().starts_with(argument), "{error}");
    }
}

#[test]
fn reads_every_result_type() {
    assert_eq!(
        answer("scalar", json!([1.5, "-Inf"]))["series"],
        json!([{"labels": {}, "value": "-Inf"}])
    );
    assert_eq!(answer("string", json!([1.5, "a \"b\""]))["text"], "a \"b\"");
    let vector = answer(
        "vector",
        json!([
            {"metric": {}, "value": [1, "1798919520.459"]},
            {"metric": {}, "value": [1, "NaN"]},
            {"metric": {}, "histogram": [1, {"count": "7", "sum": "2"}]},
        ]),
    );
    let values = [0, 1, 2].map(|index| vector["series"][index]["value"].clone());
    assert_eq!(values, [json!(1798919520.459), json!("NaN"), json!(7.0)]);
    let matrix = answer("matrix", json!([series(["1", "+Inf"])]));
    assert_eq!(
        matrix["series"][0]["points"][1],
        json!({"time": "1970-01-01T00:01:00Z", "value": "+Inf"})
    );
}

#[test]
fn nan_does_not_spoil_a_summary() {
    let matrix = answer("matrix", json!([series(["1", "NaN", "7", "2"]), series(["NaN"])]));
    let expected = json!({
        "from": "1970-01-01T00:00:00Z", "to": "1970-01-01T00:03:00Z", "count": 4, "nan_count": 1,
        "min": 1.0, "max": 7.0, "max_at": "1970-01-01T00:02:00Z", "mean": 3.33333, "last": 2.0,
    });
    assert_eq!(matrix["series"][0]["summary"], expected);
    assert_eq!(matrix["series"][1]["summary"]["mean"], "NaN");
}

#[test]
fn a_large_answer_keeps_the_highest_series_and_says_what_is_left_out() {
    let all = (0..200).map(|offset| series(offset..offset + 120)).chain([series(["NaN"])]);
    let matrix = answer("matrix", all.collect());
    assert_eq!(matrix["series_count"], 201);
    assert_eq!(matrix["series"][0]["summary"]["max"], 318.0);
    assert_eq!(matrix["series"][9]["trend"][0], 194.5);
    let note = matrix["notes"][0].as_str().unwrap();
    assert!(note.contains("The 191 left out have values from 0 to 308"), "{note}");
    assert!(matrix.to_string().len() < 4000);
}

#[test]
fn failures_keep_the_servers_words() {
    for (status, body, kind, words) in [
        (
            400,
            r#"{"errorType":"bad_data","error":"1:5: parse error"}"#,
            "QueryRejected",
            "1:5: parse",
        ),
        (503, r#"{"errorType":"timeout","error":"query timed out"}"#, http::TIMEOUT, "timed out"),
        (503, "no healthy upstream", http::BAD_STATUS, "no healthy upstream"),
        (401, r#"{"error":"who?"}"#, http::BAD_STATUS, "Authorization"),
        (200, "<html>", http::BAD_BODY, URL_VARIABLE),
    ] {
        let error = read(&Response::new(status, body)).unwrap_err();
        assert_eq!(error.kind(), Some(kind));
        assert!(error.message().contains(words), "{error}");
    }
}
