//! Which scopes clients are told of, and under which names.

use wildmatch::WildMatch;

use crate::settings::access::{OauthSettings, ScopeSettings};

/// Every scope, for the metadata.
pub fn supported(settings: &OauthSettings) -> Vec<&str> {
    settings.scopes.iter().map(advertised).collect()
}

/// Clients ask for all that a challenge names, so it names the least that will do.
pub fn least(settings: &OauthSettings) -> Vec<&str> {
    let exceeds = |wide, narrow| covers(wide, narrow) && !covers(narrow, wide);
    let useful = || settings.scopes.values().filter(|scope| !scope.tools.is_empty());
    let chosen = settings.scopes.iter().filter(|(name, scope)| match &settings.default_scopes {
        Some(names) => names.contains(name),
        None => !scope.tools.is_empty() && !useful().any(|other| exceeds(*scope, other)),
    });
    chosen.map(advertised).collect()
}

fn advertised<'a>((name, scope): (&'a String, &'a ScopeSettings)) -> &'a str {
    scope.advertise.as_ref().map_or(name, |other| other.as_str())
}

/// Whether `wide` grants all that `narrow` does.
fn covers(wide: &ScopeSettings, narrow: &ScopeSettings) -> bool {
    let is_granted = |name: &String| wide.tools.iter().any(|it| WildMatch::new(it).matches(name));
    narrow.tools.iter().all(is_granted)
        && wide.read_only <= narrow.read_only
        && wide.approver >= narrow.approver
}
