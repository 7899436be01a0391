//! Trace context, and how it travels in `_meta` or HTTP headers.

use opentelemetry::trace::{SpanId, TraceId};

/// W3C lets a vendor drop longer values.
const MAX_TRACESTATE: usize = 512;
const MAX_BAGGAGE: usize = 8192;

/// A span's place in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpanContext {
    pub trace_id: TraceId,
    pub span_id: SpanId,
    pub sampled: bool,
}

impl SpanContext {
    /// A context from hex ids, unless either is malformed or zero.
    pub fn from_hex(trace_id: &str, span_id: &str, sampled: bool) -> Option<Self> {
        Some(Self {
            trace_id: TraceId::from_bytes(nonzero(trace_id)?),
            span_id: SpanId::from_bytes(nonzero(span_id)?),
            sampled,
        })
    }

    /// A new span in the same trace.
    pub fn child(&self) -> Self {
        Self { span_id: new_span_id(), ..*self }
    }

    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-{:02x}", self.trace_id, self.span_id, u8::from(self.sampled))
    }

    fn from_traceparent(header: &str) -> Option<Self> {
        let header = header.trim();
        let mut parts = header.splitn(5, '-');
        let [version] = bytes(parts.next()?)?;
        let (trace_id, span_id) = (parts.next()?, parts.next()?);
        let [flags] = bytes(parts.next()?)?;
        // Later versions may add fields.
        let well_formed = version != 0xff
            && (version > 0 || parts.next().is_none())
            && !header.bytes().any(|byte| byte.is_ascii_uppercase());
        Self::from_hex(trace_id, span_id, flags & 1 == 1).filter(|_| well_formed)
    }

    fn from_b3(trace_id: &str, span_id: &str, sampled: Option<&str>) -> Option<Self> {
        let sampled = !matches!(sampled, Some("0" | "false"));
        match trace_id.len() {
            16 => Self::from_hex(&format!("{trace_id:0>32}"), span_id, sampled),
            _ => Self::from_hex(trace_id, span_id, sampled),
        }
    }
}

pub(crate) fn new_span_id() -> SpanId {
    SpanId::from(fastrand::u64(1..))
}

fn bytes<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok().map(|()| bytes)
}

fn nonzero<const N: usize>(digits: &str) -> Option<[u8; N]> {
    bytes(digits).filter(|bytes| *bytes != [0; N])
}

/// What a caller sent along with its request.
#[derive(Clone, Debug, Default)]
pub struct Remote {
    pub parent: Option<SpanContext>,
    pub tracestate: Option<String>,
    pub baggage: Option<String>,
}

impl Remote {
    /// The baggage's entries, decoded.
    pub fn baggage_entries(&self) -> Vec<(String, String)> {
        let entries = self.baggage.iter().flat_map(|baggage| baggage.split(','));
        entries.filter_map(|entry| decode_pair(entry.split(';').next()?)).collect()
    }
}

/// One `key=value` of baggage, or of the `OTEL_*` lists that share its format.
pub(crate) fn decode_pair(pair: &str) -> Option<(String, String)> {
    let decode = |text: &str| {
        percent_encoding::percent_decode_str(text.trim()).decode_utf8().ok().map(String::from)
    };
    let (key, value) = pair.split_once('=')?;
    Some((decode(key).filter(|key| !key.is_empty())?, decode(value)?))
}

/// The formats chosen by `OTEL_PROPAGATORS`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Propagators {
    pub(crate) tracecontext: bool,
    pub(crate) baggage: bool,
    pub(crate) b3: bool,
    pub(crate) b3multi: bool,
}

impl Propagators {
    /// Every key that `inject` may set.
    pub const KEYS: [&str; 7] = [
        "traceparent",
        "tracestate",
        "baggage",
        "b3",
        "x-b3-traceid",
        "x-b3-spanid",
        "x-b3-sampled",
    ];

    /// Reads context through `get`, which takes lower-case keys. What is malformed or oversized is
    /// left out.
    pub fn extract<'a>(&self, get: impl Fn(&str) -> Option<&'a str>) -> Remote {
        let list = |key, limit| {
            let printable = |text: &str| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            get(key).filter(|text| text.len() <= limit && printable(text)).map(String::from)
        };
        let w3c = || SpanContext::from_traceparent(get("traceparent")?);
        let b3 = || match get("b3") {
            Some(header) => {
                let mut parts = header.split('-');
                SpanContext::from_b3(parts.next()?, parts.next()?, parts.next())
            }
            None => {
                SpanContext::from_b3(get("x-b3-traceid")?, get("x-b3-spanid")?, get("x-b3-sampled"))
            }
        };
        let w3c = self.tracecontext.then(w3c).flatten();
        Remote {
            parent: w3c.or_else(|| (self.b3 || self.b3multi).then(b3).flatten()),
            tracestate: w3c.and_then(|_| list("tracestate", MAX_TRACESTATE)),
            baggage: self.baggage.then(|| list("baggage", MAX_BAGGAGE)).flatten(),
        }
    }

    /// Writes `context`, and the `tracestate` and baggage of `forwarded`, through `set`.
    pub fn inject(
        &self,
        context: &SpanContext,
        forwarded: Option<&Remote>,
        mut set: impl FnMut(&'static str, String),
    ) {
        let SpanContext { trace_id, span_id, sampled } = context;
        let sampled = u8::from(*sampled);
        if self.tracecontext {
            set("traceparent", context.traceparent());
        }
        if self.b3 {
            set("b3", format!("{trace_id}-{span_id}-{sampled}"));
        }
        if self.b3multi {
            set("x-b3-traceid", trace_id.to_string());
            set("x-b3-spanid", span_id.to_string());
            set("x-b3-sampled", sampled.to_string());
        }
        let Some(remote) = forwarded else { return };
        for (key, value) in [("tracestate", &remote.tracestate), ("baggage", &remote.baggage)] {
            if let Some(value) = value {
                set(key, value.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    const SPAN: &str = "00f067aa0ba902b7";

    #[test]
    fn traceparent_round_trips_with_its_sampling_flag() {
        for flags in ["00", "01"] {
            let header = format!("00-{TRACE}-{SPAN}-{flags}");
            assert_eq!(SpanContext::from_traceparent(&header).unwrap().traceparent(), header);
        }
        assert!(SpanContext::from_traceparent(&format!("01-{TRACE}-{SPAN}-01-more")).is_some());
    }

    #[test]
    fn malformed_traceparents_are_no_context() {
        for header in [
            String::new(),
            format!("ff-{TRACE}-{SPAN}-01"),
            format!("00-{TRACE}-{SPAN}-01-more"),
            format!("00-{:032}-{SPAN}-01", 0),
            format!("00-{}-{SPAN}-01", TRACE.to_uppercase()),
            format!("00-{TRACE}-{SPAN}"),
            format!("00-{TRACE}-é-01"),
        ] {
            assert_eq!(SpanContext::from_traceparent(&header), None, "{header}");
        }
    }

    #[test]
    fn b3_is_read_only_on_request() {
        let header = format!("{SPAN}-{SPAN}-0");
        let get = |key: &str| (key == "b3").then_some(header.as_str());
        let w3c = Propagators { tracecontext: true, ..Default::default() };
        assert_eq!(w3c.extract(get).parent, None);
        let parent = Propagators { b3: true, ..w3c }.extract(get).parent.unwrap();
        assert_eq!(parent.traceparent(), format!("00-{SPAN:0>32}-{SPAN}-00"));
    }
}
