//! `send_to`: the tool holds a placeholder, and the host swaps in the secret in one place.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderName;
use http::header::AUTHORIZATION;
use memchr::memmem;
use percent_encoding::{percent_decode_str, utf8_percent_encode};

use super::{Lack, Outgoing, RESERVED, decode_basic, fill, header_value};
use crate::caller::Caller;
use crate::config::{Template, Text};
use crate::sandbox::http::pattern::UrlPattern;

#[derive(Clone, Debug, PartialEq)]
pub struct SendTo {
    variable: String,
    placeholder: String,
    secret: Template,
    prefix: Text,
    pattern: UrlPattern,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    Header(HeaderName),
    Query(String),
}

impl SendTo {
    pub fn is_for_origin_of(&self, url: &url::Url) -> bool {
        self.pattern.has_origin_of(url)
    }

    pub fn new(
        variable: &str,
        secret: Template,
        prefix: Text,
        header: Option<String>,
        query: Option<String>,
    ) -> Result<Self> {
        let pattern = UrlPattern::parse("send_to", prefix.as_str())?;
        ensure!(pattern.is_for_one_host(), "`send_to` takes no `*` in its host; name the one host");
        let place = match (header, query) {
            (None, None) => Place::Header(AUTHORIZATION),
            (Some(name), None) => {
                Place::Header(name.parse().with_context(|| format!("`{name}` is no header name"))?)
            }
            (None, Some(key)) if key.is_empty() => bail!("`query` must name a parameter"),
            (None, Some(key)) => Place::Query(key),
            (Some(_), Some(_)) => bail!("a secret goes to one place: give `header` or `query`"),
        };
        ensure!(
            matches!(place, Place::Query(_)) || secret.fits_in_a_header(),
            "the secret holds a line break or a control character, so no header can carry it"
        );
        // The same in every process, since cached snapshots hold it. It need not be hard to guess.
        let mark = hex::encode(&digest(&SHA256, variable.as_bytes()).as_ref()[..16]);
        let placeholder = format!("belljar_secret_{mark}");
        Ok(Self { variable: variable.into(), placeholder, secret, prefix, pattern, place })
    }

    pub fn placeholder(&self) -> &str {
        &self.placeholder
    }

    /// The query parameter in which it is swapped, if not in a header.
    pub fn query(&self) -> Option<&str> {
        if let Place::Query(key) = &self.place { Some(key) } else { None }
    }

    pub fn is_per_caller(&self) -> bool {
        self.secret.constant().is_none()
    }

    pub(super) fn swap_in(&self, request: &mut Outgoing, caller: &Caller) -> Result<(), Lack> {
        let Outgoing { url, headers, swapped, echoes } = request;
        let place = self.pattern.matches(url).then_some(&self.place);
        let mut secret = |encode: fn(&str) -> String| {
            let secret = fill(&self.secret, caller)?;
            let sent = encode(&secret);
            match self.query() {
                Some(key) => echoes.add_parameter(key, &secret, &self.placeholder),
                None => echoes.add(&secret),
            }
            swapped.extend([sent.clone(), secret].map(|it| (it, self.placeholder.clone())));
            Ok(sent)
        };
        let mut in_base64 = Vec::new();
        for (name, value) in headers.iter_mut() {
            self.keep_out_of(name.as_ref())?;
            let basic = decode_basic(value);
            let text =
                basic.clone().unwrap_or_else(|| String::from_utf8_lossy(value.as_ref()).into());
            if !text.contains(&self.placeholder) {
                continue;
            }
            if !matches!(place, Some(Place::Header(own)) if own == name) {
                return Err(self.misplaced());
            }
            let text = text.replace(&self.placeholder, &secret(str::to_owned)?);
            *value = match basic {
                Some(_) => {
                    header_value(&format!("Basic {}", in_base64.push_mut(STANDARD.encode(text))))?
                }
                None => header_value(&text)?,
            };
        }
        if let (Some(Place::Query(key)), Some(query)) = (place, url.query()) {
            // The whole value, since servers differ on where one ends.
            let is_the_place = |pair: &str| {
                let (name, value) = pair.split_once('=').unwrap_or_default();
                value == self.placeholder && percent_decode_str(name).eq(key.bytes())
            };
            let pairs = query.split('&').map(|pair| match is_the_place(pair) {
                true => secret(|it| utf8_percent_encode(it, RESERVED).to_string())
                    .map(|secret| pair.replace(&self.placeholder, &secret)),
                false => Ok(pair.to_owned()),
            });
            let query = pairs.collect::<Result<Vec<_>, Lack>>()?.join("&");
            url.set_query(Some(&query));
        }
        in_base64.iter().for_each(|credentials| echoes.add(credentials));
        self.keep_out_of(&percent_decode_str(url.as_str()).collect::<Vec<_>>())
    }

    pub(super) fn keep_out_of(&self, bytes: &[u8]) -> Result<(), Lack> {
        memmem::find(bytes, self.placeholder.as_bytes()).map_or(Ok(()), |_| Err(self.misplaced()))
    }

    fn misplaced(&self) -> Lack {
        Lack {
            why: format!("which holds the secret {} where it may not be sent", self.variable),
            remedy: format!(
                "{} is only {self}. If that is wrong, change its `send_to`, `header` or `query`.",
                self.variable
            ),
        }
    }
}

impl fmt::Display for SendTo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Header(name) => write!(f, "sent to {} in the header {name}", self.prefix),
            Place::Query(key) => write!(f, "sent to {} in the query's {key}", self.prefix),
        }
    }
}
