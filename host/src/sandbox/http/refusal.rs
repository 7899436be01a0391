//! What is noted of a request that is not sent.

use http::Method;
use url::Url;

use super::HttpRule;
use crate::recorder::Capability;
use crate::sandbox::Call;

/// No rule allows it.
pub(super) fn ungranted(call: &mut Call, _rules: &[HttpRule], method: &Method, url: &Url) {
    call.deny(Capability::Http, &describe(method, url), &grant(method, url));
}

/// Its rule lacks `private`.
pub(super) fn not_public(call: &mut Call, _rules: &[HttpRule], method: &Method, url: &Url) {
    let what = format!("{}, which is not a public address", describe(method, url));
    call.deny(Capability::Http, &what, &format!("{}\nprivate = true", grant(method, url)));
}

/// No rule could allow it. `why` is a clause that follows the URL.
pub(super) fn ungrantable(call: &mut Call, method: &Method, url: &Url, why: &str) {
    let what = format!("{}, {why}", describe(method, url));
    call.deny(Capability::Http, &what, "# Nothing grants this.");
}

/// Without the query, where keys are often put.
fn without_query(url: &Url) -> &str {
    &url[..url::Position::AfterPath]
}

pub(super) fn describe(method: &Method, url: &Url) -> String {
    format!("{method} {}", without_query(url))
}

fn grant(method: &Method, url: &Url) -> String {
    // The tool chose this text, and the operator may paste it: no part of it may expand.
    let allow = toml::Value::from(without_query(url).replace("${", "$${").replace('*', "%2A"));
    match *method {
        Method::TRACE | Method::CONNECT => format!("# Nothing grants {method}."),
        Method::GET | Method::HEAD => format!("[[http]]\nallow = {allow}"),
        _ => format!("[[http]]\nallow = {allow}\nmethods = [\"{method}\"]"),
    }
}
