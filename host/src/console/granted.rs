//! Whether a past denial would still happen, so that its card can clear.

use http::Method;
use url::Url;

use crate::catalog::Snapshot;
use crate::history::Denial;
use crate::sandbox::Grants;

pub fn is_granted(denial: &Denial, snapshot: &Snapshot) -> bool {
    let component =
        snapshot.items().map(|item| &item.component).find(|it| it.stem == denial.component);
    let Some(component) = component.filter(|_| denial.command.is_some()) else { return false };
    let grants = &component.sandbox.grants;
    match denial.capability.as_str() {
        "http" => allows_request(grants, &denial.what) == Some(true),
        "ask" => grants.ask.iter().any(|kind| denial.what.ends_with(kind.name())),
        // A store that was full names the size that it had.
        "store" => grants.store.is_some_and(|it| !denial.what.contains(&format!(" {} ", it.size))),
        _ => false,
    }
}

/// `what` is a method and a URL, and then a clause if it was the address that was refused.
fn allows_request(grants: &Grants, what: &str) -> Option<bool> {
    let (request, needs_private) = what.split_once(", ").map_or((what, false), |it| (it.0, true));
    let (method, url) = request.split_once(' ')?;
    let (method, url) = (method.parse::<Method>().ok()?, Url::parse(url).ok()?);
    let mut allowing = grants.http.iter().filter(|rule| rule.allows(&method, &url));
    Some(allowing.any(|rule| rule.is_private() || !needs_private))
}
