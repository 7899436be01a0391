//! What is noted of a request that is not sent.

use http::Method;
use url::Url;

use super::advice;
use crate::recorder::Capability;
use crate::sandbox::call::Advice;
use crate::sandbox::{Call, Grants};

/// No rule allows it.
pub(super) fn ungranted(call: &mut Call, grants: &Grants, method: &Method, url: &Url) {
    let redactor = &call.recorder.privacy().redactor;
    let advice = advice::for_request(grants, redactor, (method, url), false);
    call.deny(Capability::Http, &describe(method, url), advice);
}

/// Its rule lacks `private`.
pub(super) fn not_public(call: &mut Call, grants: &Grants, method: &Method, url: &Url) {
    let what = format!("{}, which is not a public address", describe(method, url));
    let redactor = &call.recorder.privacy().redactor;
    let advice = advice::for_request(grants, redactor, (method, url), true);
    call.deny(Capability::Http, &what, advice);
}

/// Its rule lacks `private`, which it had better not get.
pub(super) fn link_local(call: &mut Call, method: &Method, url: &Url) {
    let what = format!("{}, which is not a public address", describe(method, url));
    call.deny(Capability::Http, &what, Advice::none(advice::LINK_LOCAL));
}

/// No rule could allow it. `why` is a clause that follows the URL.
pub(super) fn ungrantable(call: &mut Call, method: &Method, url: &Url, why: &str) {
    let what = format!("{}, {why}", describe(method, url));
    call.deny(Capability::Http, &what, Advice::none("Nothing grants this."));
}

/// Without the query, where keys are often put.
fn without_query(url: &Url) -> &str {
    &url[..url::Position::AfterPath]
}

pub(super) fn describe(method: &Method, url: &Url) -> String {
    format!("{method} {}", without_query(url))
}
