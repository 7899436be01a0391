//! The shop's made-up series. Each is a function of the clock, so there is nothing to store and
//! every time range has data.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

pub(super) type Labels = BTreeMap<&'static str, &'static str>;

pub(super) const NAME: &str = "__name__";

pub(super) struct Series {
    pub(super) labels: Labels,
    /// The value at a Unix time.
    pub(super) value: Box<dyn Fn(f64) -> f64 + Send + Sync>,
}

/// A metric and its series. Prometheus makes `up` itself, so that one is in no family.
struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    series: fn(&'static str, Service) -> Vec<Series>,
}

#[derive(Clone, Copy)]
struct Service {
    name: &'static str,
    requests_per_second: f64,
    error_ratio: f64,
    /// Seconds.
    median_latency: f64,
    connections: f64,
}

const SERVICES: [Service; 6] = [
    service("checkout", 42.0, 0.004, 0.42, 14.0),
    service("payments", 38.0, 0.005, 0.36, 48.0),
    service("cart", 160.0, 0.0002, 0.012, 9.0),
    service("catalog", 540.0, 0.0001, 0.018, 17.0),
    service("inventory", 95.0, 0.0002, 0.021, 11.0),
    service("shipping", 12.0, 0.001, 0.095, 4.0),
];

const POOL_SIZE: f64 = 50.0;
const BOUNDS: [&str; 12] =
    ["0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1", "1.5", "2", "3", "5", "+Inf"];
/// When the counters were zero.
const OPENED: f64 = 1_750_000_000.0;

const FAMILIES: [Family; 4] = [
    Family {
        name: "http_requests_total",
        kind: "counter",
        help: "Requests served.",
        series: requests,
    },
    Family {
        name: "http_request_duration_seconds",
        kind: "histogram",
        help: "Time to answer.",
        series: |_, service| durations(service),
    },
    Family {
        name: "db_pool_connections_in_use",
        kind: "gauge",
        help: "Connections checked out.",
        series: connections,
    },
    Family {
        name: "db_pool_connections_max",
        kind: "gauge",
        help: "The pool's size.",
        series: |name, service| vec![service.series(name, None, |_| POOL_SIZE)],
    },
];

/// Every series that a query can select.
pub(super) static ALL: LazyLock<Vec<Series>> = LazyLock::new(|| {
    let up = Series { labels: [(NAME, "up"), ("job", "shop")].into(), value: Box::new(|_| 1.0) };
    FAMILIES.iter().flat_map(Family::members).chain([up]).collect()
});

pub(super) fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64 / 1000.0
}

/// The series at `time`, in Prometheus's text format.
pub(super) fn exposition(time: f64) -> String {
    let mut text = String::new();
    for family in &FAMILIES {
        let Family { name, kind, help, .. } = family;
        text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        for Series { labels, value } in family.members() {
            let pairs = labels.iter().filter(|(key, _)| **key != NAME);
            let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}=\"{value}\"")).collect();
            text += &format!("{}{{{}}} {}\n", labels[NAME], pairs.join(","), value(time));
        }
    }
    text
}

impl Family {
    fn members(&self) -> impl Iterator<Item = Series> {
        SERVICES.into_iter().flat_map(|service| (self.series)(self.name, service))
    }
}

const fn service(
    name: &'static str,
    requests_per_second: f64,
    error_ratio: f64,
    median_latency: f64,
    connections: f64,
) -> Service {
    Service { name, requests_per_second, error_ratio, median_latency, connections }
}

impl Service {
    fn series(
        self,
        name: &'static str,
        label: Option<(&'static str, &'static str)>,
        value: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Series {
        let labels = [(NAME, name), ("service", self.name)].into_iter().chain(label).collect();
        Series { labels, value: Box::new(value) }
    }

    /// The sum of `weight(median latency)` over all requests so far. They come in two streams, one
    /// slow, that swell at different paces, which is what makes the percentiles move.
    fn total(self, time: f64, weight: impl Fn(f64) -> f64) -> f64 {
        let age = (time - OPENED).max(0.0);
        let stream = |period: f64| age + 0.25 * period / TAU * (TAU * age / period).sin();
        let usual = 0.85 * stream(3700.0) * weight(self.median_latency);
        let slow = 0.15 * stream(1300.0) * weight(2.5 * self.median_latency);
        self.requests_per_second * (usual + slow)
    }
}

fn requests(name: &'static str, service: Service) -> Vec<Series> {
    let shares = [("200", 1.0 - service.error_ratio), ("500", service.error_ratio)];
    let series = shares.map(|(status, share)| {
        service.series(name, Some(("status", status)), move |time| {
            service.total(time, |_| share).floor()
        })
    });
    series.into()
}

/// Latencies are log-logistic with shape 3, whose mean is 1.21 medians.
fn durations(service: Service) -> Vec<Series> {
    let buckets = BOUNDS.map(|le| {
        let bound = le.parse().unwrap_or(f64::INFINITY);
        let share_within = move |median: f64| 1.0 / (1.0 + (median / bound).powi(3));
        service.series("http_request_duration_seconds_bucket", Some(("le", le)), move |time| {
            service.total(time, share_within).floor()
        })
    });
    let sum = service.series("http_request_duration_seconds_sum", None, move |time| {
        service.total(time, |median| 1.21 * median)
    });
    let count = service.series("http_request_duration_seconds_count", None, move |time| {
        service.total(time, |_| 1.0).floor()
    });
    buckets.into_iter().chain([sum, count]).collect()
}

fn connections(name: &'static str, service: Service) -> Vec<Series> {
    let in_use = move |time: f64| (service.connections + 2.0 * (time / 200.0).sin()).round();
    vec![service.series(name, None, in_use)]
}
