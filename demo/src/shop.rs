//! A pretend online shop for the tools to query, with a switch that makes it misbehave.
//!
//! | Route | Answers with |
//! |---|---|
//! | `GET /health/{service}` | The health of `checkout`, `cart`, `payments`, `catalog`, `inventory` or `shipping` |
//! | `GET`, `POST /api/v1/query`, `/api/v1/query_range` | The Prometheus HTTP API |
//! | `GET /metrics` | The same series, for a real Prometheus to scrape |
//! | `POST /ops/services/{service}/restart`, `GET /ops/restarts` | A pretend restart, and how many there were; `GET /ops/openapi.json` describes the first |
//! | `GET /healthz` | 200, whatever the fault |
//! | `GET`, `PUT /fault` | `{"fault": "metrics-down", "seconds": 180}`; without `seconds` it stays on |
//!
//! With no [`Fault`], `checkout` is `degraded` because `payments` is: its connection pool is nearly
//! full. Their p95 latencies are over a second; the other services are `healthy`.
//!
//! # Series
//!
//! | Name | Labels |
//! |---|---|
//! | `http_requests_total` | `service`, `status` (`200`, `500`) |
//! | `http_request_duration_seconds_bucket`, `_sum`, `_count` | `service`; buckets have `le` |
//! | `db_pool_connections_in_use`, `db_pool_connections_max` | `service` |
//! | `up` | `job="shop"` |
//!
//! # PromQL
//!
//! Selectors with `=`, `!=`, `=~` and `!~` (patterns of text, `.`, `.*`, `.+` and `|`); `rate` and
//! `increase`; `sum`, `avg`, `min`, `max` and `count`, with `by`; `histogram_quantile`; numbers,
//! brackets and `+ - * /`. Anything else is a `bad_data` error. These work here and on a real
//! Prometheus that scrapes the shop:
//!
//! ```text
//! histogram_quantile(0.95, sum by (service, le) (rate(http_request_duration_seconds_bucket{service="checkout"}[5m])))
//! sum by (service) (rate(http_requests_total{status=~"5.."}[5m])) / sum by (service) (rate(http_requests_total[5m]))
//! db_pool_connections_in_use{service="payments"} / db_pool_connections_max
//! ```

mod evaluate;
mod fault;
mod health;
mod ops;
mod prometheus;
mod promql;
mod series;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

pub use fault::Fault;

/// How the shop is run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A real Prometheus to forward queries to. Without one, the shop answers them itself.
    pub prometheus: Option<reqwest::Url>,
}

/// Serves the shop until the future is dropped.
pub async fn serve(listener: TcpListener, options: Options) -> anyhow::Result<()> {
    let switch = Arc::new(fault::Switch::default());
    let app = Router::new()
        .route("/health/{service}", get(health::report))
        .route("/fault", get(fault::show).put(fault::set))
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(async || series::exposition(series::now())))
        .with_state(switch.clone())
        .nest("/ops", ops::routes())
        .merge(prometheus::routes(switch, options.prometheus)?);
    Ok(axum::serve(listener, app).await?)
}
