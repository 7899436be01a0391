//! Each service's health document.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum_serde::Sonic as Json;
use serde_json::{Value, json};

use super::fault::{Fault, Switch};

const SLOW_STATUS: Duration = Duration::from_secs(3);

const PENDING: &str = "A deep health check is running; check again in a few seconds.";
const SEE_METRICS: &str = "Inconclusive: the health probes disagree with each other. Query the \
    latency metrics to settle it.";

struct Service {
    name: &'static str,
    version: &'static str,
    status: &'static str,
    message: &'static str,
    /// Name, status and message.
    dependencies: &'static [[&'static str; 3]],
}

const ALL_WELL: &str = "All checks pass and latency is within its objective.";

const SERVICES: &[Service] = &[
    Service {
        name: "checkout",
        version: "2.14.1",
        status: "degraded",
        message: "Orders are completing, but p95 latency is above the 800 ms objective.",
        dependencies: &[
            ["payments", "degraded", "authorization calls are slow, about 1.4 s at p95"],
            ["cart", "healthy", "responding in 12 ms"],
            ["inventory", "healthy", "responding in 21 ms"],
            ["orders-db", "healthy", "replica lag 0.2 s"],
        ],
    },
    Service {
        name: "payments",
        version: "5.3.0",
        status: "degraded",
        message: "Authorizations succeed, but requests wait for a database connection.",
        dependencies: &[
            ["payments-db", "degraded", "connection pool is over 90% in use"],
            ["card-gateway", "healthy", "responding in 180 ms"],
            ["fraud-check", "healthy", "responding in 45 ms"],
        ],
    },
    Service {
        name: "cart",
        version: "1.22.4",
        status: "healthy",
        message: ALL_WELL,
        dependencies: &[
            ["cart-redis", "healthy", "memory 41% used, no evictions"],
            ["cart-db", "healthy", "replica lag 0.1 s"],
            ["catalog", "healthy", "responding in 18 ms"],
        ],
    },
    Service {
        name: "catalog",
        version: "3.8.2",
        status: "healthy",
        message: ALL_WELL,
        dependencies: &[
            ["catalog-db", "healthy", "replica lag 0.1 s"],
            ["search-index", "healthy", "last refreshed 4 minutes ago"],
            ["image-cdn", "healthy", "hit ratio 97%"],
        ],
    },
    Service {
        name: "inventory",
        version: "2.1.7",
        status: "healthy",
        message: ALL_WELL,
        dependencies: &[
            ["inventory-db", "healthy", "replica lag 0.3 s"],
            ["warehouse-feed", "healthy", "last update 40 s ago"],
        ],
    },
    Service {
        name: "shipping",
        version: "0.19.3",
        status: "healthy",
        message: ALL_WELL,
        dependencies: &[
            ["carrier-api", "healthy", "responding in 95 ms"],
            ["order-queue", "healthy", "14 messages waiting"],
        ],
    },
];

pub(super) fn exists(name: &str) -> bool {
    SERVICES.iter().any(|service| service.name == name)
}

pub(super) async fn report(
    State(switch): State<Arc<Switch>>,
    Path(name): Path<String>,
) -> (StatusCode, Json<Value>) {
    let Some(service) = SERVICES.iter().find(|service| service.name == name) else {
        let known: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
        let message = format!("no such service; there are: {}", known.join(", "));
        return (StatusCode::NOT_FOUND, Json(json!({ "message": message })));
    };
    let fault = switch.fault();
    if fault == Fault::SlowStatus {
        tokio::time::sleep(SLOW_STATUS).await;
    }
    let (status, message, every_dependency) = match fault {
        Fault::StatusPending => ("pending", PENDING, Some(("pending", "probing"))),
        Fault::PingPong => ("unknown", SEE_METRICS, Some(("unknown", "probes disagree"))),
        _ => (service.status, service.message, None),
    };
    let dependencies = service.dependencies.iter().map(|&[name, status, message]| {
        let (status, message) = every_dependency.unwrap_or((status, message));
        json!({ "name": name, "status": status, "message": message })
    });
    let document = json!({
        "service": service.name,
        "status": status,
        "version": service.version,
        "message": message,
        "dependencies": dependencies.collect::<Vec<_>>(),
    });
    (StatusCode::OK, Json(document))
}
