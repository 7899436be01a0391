use std::time::Duration;

use belljar_sdk::http::Response;
use belljar_sdk::testing::TestHost;
use serde_json::json;

use super::status::Status::{self, Degraded, Healthy, Pending, Unhealthy, Unknown};
use super::*;

fn endpoint() -> Upstream {
    Upstream { url: "http://shop.test/health/{service}".into(), timeout: Duration::from_secs(2) }
}

fn given(status: u16, body: impl ToString) -> Result<Health> {
    let response = Response::new(status, body.to_string());
    TestHost::new().on_http(move |_| Ok(response.clone()));
    check(&endpoint(), "checkout")
}

fn dependencies(health: &Health) -> Vec<(&str, Status, Option<&str>)> {
    health.dependencies.iter().map(|it| (&*it.name, it.status, it.message.as_deref())).collect()
}

#[test]
fn weighs_the_code_and_the_body() {
    for (code, body, expected) in [
        (200, "ok\r\n", Healthy),
        (204, "", Healthy),
        (200, "DOWN: no database", Unhealthy),
        (200, "\u{feff}{\"status\": \"pending\"}", Pending),
        (200, r#"{"healthy": false}"#, Unhealthy),
        (200, r#"{"status": "purple"}"#, Unknown),
        (200, r#"{"Status": "Degraded"}"#, Degraded),
        (200, r#"{"status": {"indicator": "critical"}}"#, Unhealthy),
        (200, r#"{"status": {"indicator": "none"}}"#, Healthy),
        (200, r#"{"health": "true", "reason": ""}"#, Healthy),
        (200, r#"{"health": "false"}"#, Unhealthy),
        (200, r#"{"status": 200, "healthy": true}"#, Healthy),
        (200, "[+]ping ok\nreadyz check passed", Healthy),
        (200, "<html>Sign in</html>", Unknown),
        (503, "Service Unavailable", Unhealthy),
        (503, r#"{"status": "ok"}"#, Unhealthy),
        (503, r#"{"status": "starting"}"#, Pending),
    ] {
        assert_eq!(given(code, body).unwrap().status, expected, "{code} {body}");
    }
    assert_eq!(given(503, "no database").unwrap().message.unwrap(), "no database");
}

#[test]
fn json_that_is_not_understood_is_unknown_and_shown() {
    for body in [r#"{"status":1}"#, r#"{"up":3}"#, r#"{"status":"o"#, "{}", "[]", "0", "null"] {
        let health = given(200, body).unwrap();
        assert_eq!((health.status, health.message.as_deref()), (Unknown, Some(body)));
    }
}

#[test]
fn reads_asp_net() {
    let results = json!({"db": {"Status": "Degraded", "Description": "slow"}, "mq": {"Status": 2}});
    let health = given(200, json!({"Status": "Degraded", "Results": results})).unwrap();
    assert_eq!(dependencies(&health), [("db", Degraded, Some("slow")), ("mq", Unknown, None)]);
}

#[test]
fn reads_statuspage() {
    let body = json!({
        "status": {"indicator": "minor", "description": "Minor Service Outage"},
        "components": [{"id": "x1", "name": "API", "status": "major_outage", "description": null}],
    });
    let health = given(200, body).unwrap();
    assert_eq!(
        (health.status, health.message.as_deref()),
        (Degraded, Some("Minor Service Outage"))
    );
    assert_eq!(dependencies(&health), [("API", Unhealthy, None)]);
}

#[test]
fn reads_kubernetes() {
    let health = given(500, "[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed");
    let expected = [("etcd", Unhealthy, Some("failed: reason withheld")), ("ping", Healthy, None)];
    assert_eq!(dependencies(&health.unwrap()), expected);
}

#[test]
fn reads_spring_actuator() {
    let body = json!({"status": "DOWN", "components": {
        "diskSpace": {"status": "UP", "details": {"free": 12, "exists": true}},
        "db": {"status": "DOWN", "components": {"orders": {"status": "DOWN", "details": {"error": "refused"}}}},
    }});
    let health = given(503, body).unwrap();
    let expected = [
        ("db/orders", Unhealthy, Some("refused")),
        ("db", Unhealthy, None),
        ("diskSpace", Healthy, None),
    ];
    assert_eq!(dependencies(&health), expected);
}

#[test]
fn reads_health_json() {
    let body = json!({"status": "warn", "version": "1", "releaseId": "1.2.2", "checks": {"cpu:use": [
        {"componentId": "a", "status": "pass"},
        {"componentId": "b", "status": "warn", "output": "85%"},
    ]}});
    let health = given(200, body).unwrap();
    assert_eq!((health.status, health.version.as_deref()), (Degraded, Some("1.2.2")));
    assert_eq!(
        dependencies(&health),
        [("cpu:use/b", Degraded, Some("85%")), ("cpu:use/a", Healthy, None)]
    );
}

#[test]
fn a_long_list_keeps_the_worst() {
    let mut checks = vec![json!({"name": "fine", "status": "healthy"}); 99];
    checks.push(json!({"name": "payments", "status": "degraded", "message": "slow"}));
    let health = given(200, json!({"status": "degraded", "dependencies": checks})).unwrap();
    assert_eq!(dependencies(&health)[0], ("payments", Degraded, Some("slow")));
    assert_eq!((health.dependencies.len(), health.dependencies_left_out), (30, Some(70)));
}

#[test]
fn a_reply_that_is_not_about_health_is_an_error() {
    for (code, remedy) in [(404, "HEALTH_URL"), (401, "Authorization"), (302, "redirects")] {
        let error = given(code, r#"{"status": "error"}"#).unwrap_err();
        assert!(error.message().contains(remedy), "{error}");
    }
}

#[test]
fn the_name_stays_one_part_of_the_url() {
    let host = TestHost::new();
    host.on_http(|_| Ok(Response::new(200, "ok")));
    check(&endpoint(), "../a b?#@é").unwrap();
    assert!(check(&endpoint(), "..").unwrap_err().is_invalid_arguments());
    let [request] = &host.requests()[..] else { panic!("expected one request") };
    assert_eq!(request.url, "http://shop.test/health/..%2Fa%20b%3F%23%40%C3%A9");
    assert_eq!(request.timeout, Some(endpoint().timeout));
    assert_eq!(host.span("check health").attributes["health.status"], Value::from("healthy"));
    assert_eq!(own_variable("card-gateway"), "HEALTH_URL_CARD_GATEWAY");
}
