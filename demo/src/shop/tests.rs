//! The shop, over HTTP.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;

const P95: &str = "histogram_quantile(0.95, sum by (service, le) (rate(http_request_duration_seconds_bucket[5m])))";

struct Shop {
    url: reqwest::Url,
    client: reqwest::Client,
}

impl Shop {
    async fn start(prometheus: Option<reqwest::Url>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(serve(listener, Options { prometheus }));
        Self { url, client: reqwest::Client::builder().no_proxy().build().unwrap() }
    }

    async fn get(&self, path: &str, params: &[(&str, &str)]) -> (u16, Value) {
        let response =
            self.client.get(self.url.join(path).unwrap()).query(params).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    async fn query(&self, query: &str) -> (u16, Value) {
        self.get("api/v1/query", &[("query", query), ("time", "1800000000")]).await
    }

    async fn values(&self, query: &str) -> Vec<f64> {
        let (status, reply) = self.query(query).await;
        assert_eq!(status, 200, "{reply}");
        let result = reply["data"]["result"].as_array().unwrap().iter();
        result.map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
    }

    async fn switch(&self, setting: Value) -> u16 {
        let request = self.client.put(self.url.join("fault").unwrap()).json(&setting);
        request.send().await.unwrap().status().as_u16()
    }
}

#[tokio::test]
async fn health_and_metrics_agree_on_what_is_slow() {
    let shop = Shop::start(None).await;
    let (_, reply) = shop.query(P95).await;
    let result = reply["data"]["result"].as_array().unwrap();
    assert_eq!(result.len(), 6);
    for series in result {
        let service = series["metric"]["service"].as_str().unwrap();
        let p95: f64 = series["value"][1].as_str().unwrap().parse().unwrap();
        let (_, health) = shop.get(&format!("health/{service}"), &[]).await;
        assert_eq!(health["status"], if p95 > 0.8 { "degraded" } else { "healthy" }, "{service}");
    }
    assert_eq!(shop.get("health/nonesuch", &[]).await.0, 404);
}

#[tokio::test]
async fn evaluates_selectors_aggregates_and_arithmetic() {
    let shop = Shop::start(None).await;
    assert_eq!(shop.values("1 + up * (2 + 3) - 2").await, [4.0]);
    assert_eq!(shop.values("up / 0").await, [f64::INFINITY]);
    assert_eq!(shop.values("count(db_pool_connections_max{service=~'ca.+|.*ing'})").await, [3.0]);
    assert_eq!(shop.values("count(db_pool_connections_max{service!~'car'})").await, [6.0]);
    assert_eq!(shop.values("count(http_requests_total{status!='200',}) by (status)").await, [6.0]);
    assert!(shop.values("no_such_metric").await.is_empty());
    let errors = r#"sum(increase(http_requests_total{service="checkout",status=~"5.."}[1h]))
        / sum(increase(http_requests_total{service="checkout"}[1h]))"#;
    assert!((shop.values(errors).await[0] - 0.004).abs() < 0.0001);
}

#[tokio::test]
async fn refuses_what_it_cannot_evaluate() {
    let shop = Shop::start(None).await;
    let deep = "(".repeat(500);
    for query in ["", "sum(", "topk(1, up)", "up > 0", "up{a=~'(b)'}", "rate(up)", "sum(1)", &deep]
    {
        let (status, reply) = shop.query(query).await;
        assert_eq!((status, &reply["errorType"]), (400, &json!("bad_data")), "{query}");
    }
}

#[tokio::test]
async fn a_range_has_a_point_at_each_step() {
    let shop = Shop::start(None).await;
    let params =
        [("query", "up"), ("start", "60"), ("end", "1970-01-01T00:02:00Z"), ("step", "30s")];
    let (_, reply) = shop.get("api/v1/query_range", &params).await;
    assert_eq!(
        reply["data"]["result"][0]["values"],
        json!([[60.0, "1"], [90.0, "1"], [120.0, "1"]])
    );
}

#[test]
fn scraped_counters_grow() {
    let line = "http_requests_total{service=\"cart\",status=\"200\"} ";
    let read = |time| -> u64 {
        series::exposition(time)
            .lines()
            .find_map(|next| next.strip_prefix(line))
            .unwrap()
            .parse()
            .unwrap()
    };
    assert!((0..100).map(|step| read(1.8e9 + 40.0 * f64::from(step))).is_sorted_by(|a, b| a < b));
}

#[tokio::test]
async fn a_timed_fault_switches_itself_off() {
    let shop = Shop::start(None).await;
    assert_eq!(shop.switch(json!({ "fault": "gremlins" })).await, 422);
    shop.switch(json!({ "fault": "status-pending" })).await;
    assert_eq!(shop.get("health/cart", &[]).await.1["status"], "pending");
    shop.switch(json!({ "fault": "status-pending", "seconds": 1 })).await;
    let off = async {
        while shop.get("fault", &[]).await.1 != json!({ "fault": "none" }) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), off).await.unwrap();
    assert_eq!(shop.get("health/cart", &[]).await.1["status"], "healthy");
}

#[tokio::test]
async fn forwarded_queries_pass_through_the_switch() {
    let upstream = Shop::start(None).await;
    let shop = Shop::start(Some(upstream.url.clone())).await;
    assert_eq!(shop.values("up").await, [1.0]);
    shop.switch(json!({ "fault": "ping-pong" })).await;
    assert!(shop.query("up").await.1["warnings"][0].as_str().unwrap().starts_with("Inconclusive"));
    shop.switch(json!({ "fault": "metrics-down" })).await;
    assert_eq!(shop.query("up").await.0, 503);
    shop.switch(json!({ "fault": "none" })).await;
    upstream.switch(json!({ "fault": "metrics-down" })).await;
    assert_eq!(shop.query("up").await.0, 502);
}
