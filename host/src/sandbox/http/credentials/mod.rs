//! What the host puts into a request so that the tool need not hold it.

mod echo;
mod oauth;
mod send_to;
mod token;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, RANGE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;
use wasmtime_wasi_http::Error;

pub(super) use self::echo::Echoes;
use self::echo::{MIN_OPAQUE, names_a_credential};
pub(super) use self::oauth::OauthClient;
pub use self::send_to::SendTo;
use super::{Admitted, decode, refusal, transport};
use crate::caller::Caller;
use crate::config::{Part, Secret, Template};
use crate::recorder::Capability;
use crate::sandbox::call::Advice;

/// All but what a URL leaves as it is.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// An issuer chose a subject's name, and no part of it may pass for a header's syntax.
const NOT_IN_NAMES: &AsciiSet = &RESERVED.remove(b':').remove(b'@').remove(b'|');

/// The URL and the headers with the host's credentials in them.
pub(super) struct Outgoing {
    pub url: Url,
    pub headers: HeaderMap,
    /// Each secret as it is sent, and the placeholder that it replaced.
    swapped: Vec<(String, String)>,
    pub echoes: Echoes,
}

/// Why a request cannot have its credentials.
pub(super) struct Lack {
    /// A clause that follows the URL.
    why: String,
    /// For the operator.
    remedy: String,
}

impl Outgoing {
    pub fn new(url: Url, headers: HeaderMap) -> Self {
        Self { url, headers, swapped: Vec::new(), echoes: Echoes::default() }
    }

    /// A credential can be masked only in a response that the host can decode, which part of a
    /// compressed one is not.
    pub fn ask_for_readable_response(&mut self) {
        if !self.echoes.is_empty() && self.headers.contains_key(ACCEPT_ENCODING) {
            let may_pack =
                decode::is_asked_for(&self.headers, "gzip") && !self.headers.contains_key(RANGE);
            let encoding = HeaderValue::from_static(if may_pack { "gzip" } else { "identity" });
            self.headers.insert(ACCEPT_ENCODING, encoding);
        }
    }

    /// Any header may be a credential. Others, such as an API's version, are in responses by right.
    fn add_header(
        &mut self,
        name: &HeaderName,
        template: &Template,
        caller: &Caller,
    ) -> Result<(), Lack> {
        let value = header_value(&fill(template, caller)?)?;
        let is_opaque = |it: &Secret| it.is_expanded() && it.as_str().len() >= MIN_OPAQUE;
        if names_a_credential(name) || template.constant().is_some_and(is_opaque) {
            self.echoes.add_header(name, &value);
        }
        for part in template.parts() {
            if let Part::CallerSecret(key) = part
                && let Some(Ok(secret)) = caller.secrets.get(key)
            {
                self.echoes.add(secret.as_str());
            }
        }
        self.headers.insert(name, value);
        Ok(())
    }

    /// A redirect often repeats the query, and with it the secret.
    pub fn hide_secrets(&mut self, response: &mut HeaderMap) {
        for (secret, placeholder) in self.swapped.iter().filter(|(secret, _)| !secret.is_empty()) {
            for value in response.values_mut() {
                let text = String::from_utf8_lossy(value.as_bytes());
                if text.contains(secret) {
                    let hidden = HeaderValue::try_from(text.replace(secret, placeholder));
                    *value = hidden.expect("a placeholder fits in any header");
                }
            }
        }
        self.echoes.mask_headers(response);
    }
}

impl Admitted {
    fn secrets(&self) -> impl Iterator<Item = &SendTo> {
        self.environment.sandbox.grants.env.values().filter_map(|it| it.send_to())
    }

    /// Adds all that needs no waiting, so that nobody is asked to approve what cannot be sent.
    pub(in crate::sandbox::http) fn add_credentials(&mut self) -> Result<(), Error> {
        let environment = self.environment.clone();
        let (grants, caller) = (&environment.sandbox.grants, &environment.rights.caller);
        let (rule, outgoing) = (&grants.http[self.rule], &mut self.outgoing);
        let mut add = || {
            for secret in grants.env.values().filter_map(|it| it.send_to()) {
                secret.swap_in(outgoing, caller)?;
            }
            for (name, template) in &rule.headers {
                outgoing.add_header(name, template, caller)?;
            }
            rule.oauth.as_ref().map_or(Ok(()), |oauth| oauth.subject(caller).map(drop))
        };
        add().map_err(|lack| self.deny(lack))
    }

    pub(in crate::sandbox::http) fn refuse_placeholders(&self, body: &[u8]) -> Result<(), Error> {
        self.secrets().try_for_each(|it| it.keep_out_of(body)).map_err(|lack| self.deny(lack))
    }

    /// Waits for the rule's OAuth token, unless one is at hand.
    pub(in crate::sandbox::http) async fn add_token(&mut self) -> Result<(), Error> {
        let Some(oauth) = &self.rule().oauth else { return Ok(()) };
        let subject = oauth.subject(&self.environment.rights.caller);
        let token = oauth.token(subject.map_err(|lack| self.deny(lack))?).await;
        let bearer = token.map_err(|cause| {
            let request = refusal::describe(&self.method, &self.url);
            let failure = format!("{request} was not sent, as its token server {cause}.");
            transport::tell_once(format!("warning: the token server {} {cause}", oauth.server()));
            self.environment.with(|call| call.incidents.no_token = Some(call.quote(&failure)));
            Error::ConfigurationError
        })?;
        self.outgoing.echoes.add_header(&AUTHORIZATION, &bearer);
        self.outgoing.headers.insert(AUTHORIZATION, bearer);
        Ok(())
    }

    /// For when the upstream has refused it, so that the next request gets a new one.
    pub(in crate::sandbox::http) fn forget_token(&self) {
        let caller = &self.environment.rights.caller;
        if let Some(oauth) = &self.rule().oauth
            && let (Ok(subject), Some(sent)) =
                (oauth.subject(caller), self.outgoing.headers.get(AUTHORIZATION))
        {
            oauth.forget(subject, sent);
        }
    }

    fn deny(&self, Lack { why, remedy }: Lack) -> Error {
        let what = format!("{}, {why}", refusal::describe(&self.method, &self.url));
        self.environment.with(|call| call.deny(Capability::Http, &what, Advice::none(&remedy)));
        Error::HttpRequestDenied
    }
}

fn fill(template: &Template, caller: &Caller) -> Result<String, Lack> {
    let name = || {
        caller.name.as_deref().ok_or_else(|| Lack {
            why: "which needs the caller's own credentials, and this caller did not sign in".into(),
            remedy: "Call it over HTTP, with the token of a caller in belljar.toml.".into(),
        })
    };
    template.parts().try_fold(String::new(), |text, part| match part {
        Part::Text(more) => Ok(text + more),
        Part::CallerName => Ok(format!("{text}{}", utf8_percent_encode(name()?, NOT_IN_NAMES))),
        Part::CallerSecret(key) => {
            let name = name()?;
            let remedy = match caller.secrets.get(key) {
                Some(Ok(secret)) => return Ok(text + secret.as_str()),
                Some(Err(why)) => format!("Mend the caller's secret in belljar.toml: {why}"),
                None => format!("Add {key} to the `secrets` of a named caller in belljar.toml."),
            };
            Err(Lack { why: format!("for which the caller {name:?} has no secret {key}"), remedy })
        }
    })
}

/// The `user:password` of `Basic …`.
fn decode_basic(value: &HeaderValue) -> Option<String> {
    let (scheme, encoded) = value.to_str().ok()?.split_once(' ')?;
    let encoded = scheme.eq_ignore_ascii_case("basic").then(|| encoded.trim())?;
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}

fn header_value(text: &str) -> Result<HeaderValue, Lack> {
    let mut value = HeaderValue::try_from(text).map_err(|_| Lack {
        why: "whose secret cannot go into a header".into(),
        remedy: "Take the line break or control character out of the secret.".into(),
    })?;
    value.set_sensitive(true);
    Ok(value)
}
