//! A call's arguments as an HTTP request.

mod body;
mod multipart;
mod route;
mod style;

use std::fmt;
use std::str::FromStr;

use http::{HeaderName, HeaderValue, Method, Request, header};
use serde_json::Value;
use url::Url;

use crate::operation::{BODY, Operation, Parameter, Piece, Place, decoded, may_climb};

/// What every path of an API is put after.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseUrl(Url);

impl FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.ok_or("a base URL must look like https://api.example.com/v1")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a base URL takes no user or password; put credentials in a header".into());
        }
        if url.query().is_some() || url.fragment().is_some() || url.as_str().contains('*') {
            return Err("a base URL takes no query, fragment or `*`".into());
        }
        Ok(Self(url))
    }
}

impl BaseUrl {
    pub fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

impl Operation {
    /// The request for arguments that have passed [`Operation::check`]. `all` are the operations
    /// of its API.
    pub fn request(
        &self,
        base: &BaseUrl,
        arguments: &Value,
        all: &[Self],
    ) -> Result<Request<Vec<u8>>, String> {
        let given = |place| {
            let placed = self.parameters.iter().filter(move |it| it.place == place);
            placed.filter_map(|parameter| Some((parameter, arguments.get(&parameter.argument)?)))
        };
        let pairs =
            |place| given(place).flat_map(|(it, value)| style::pairs(&it.name, it.style, value));

        let path = self.path_with(given(Place::Path).collect())?;
        self.check_route(&path, all)?;
        let mut uri = format!("{base}{path}");
        let query: Vec<_> = self.query.iter().cloned().chain(pairs(Place::Query)).collect();
        if !query.is_empty() {
            uri = format!("{uri}?{}", query.join("&"));
        }
        let mut request = Request::builder()
            .method(&self.method)
            .uri(uri)
            .header(header::ACCEPT, &self.accept)
            .body(())
            .map_err(|error| format!("the arguments make no valid URL: {error}"))?;

        let headers = request.headers_mut();
        for (parameter, value) in given(Place::Header) {
            let name = HeaderName::try_from(&parameter.name).map_err(|error| error.to_string())?;
            let text = style::joined(parameter.style, value, str::to_owned);
            headers.insert(name, header_value(&parameter.argument, &text)?);
        }
        let cookies: Vec<_> = pairs(Place::Cookie).collect();
        if !cookies.is_empty() {
            headers.insert(header::COOKIE, header_value("cookie", &cookies.join("; "))?);
        }
        let mut bytes = Vec::new();
        if let Some((declared, value)) = self.body.as_ref().zip(arguments.get(BODY)) {
            let media_type;
            (media_type, bytes) = body::write(declared, value)?;
            headers.insert(header::CONTENT_TYPE, media_type);
        }
        // Some servers answer 411 to a write with no length, even if it has no body.
        if !bytes.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&self.method) {
            headers.insert(header::CONTENT_LENGTH, bytes.len().into());
        }
        Ok(request.map(|()| bytes))
    }

    fn path_with(&self, given: Vec<(&Parameter, &Value)>) -> Result<String, String> {
        let (mut path, mut intended) = (String::new(), 0);
        for piece in &self.path {
            match piece {
                Piece::Literal(text) => {
                    intended += slashes(text);
                    path.push_str(text);
                }
                Piece::Variable(name) => {
                    let found = given.iter().find(|(parameter, _)| parameter.name == *name);
                    let (parameter, value) = found.ok_or_else(|| format!("`{name}` is missing"))?;
                    let text = style::segment(name, parameter.style, value);
                    // To a server that decodes first, slashes alone are as good as nothing.
                    if text.split("%2F").all(str::is_empty) || may_climb(&text) {
                        let argument = &parameter.argument;
                        return Err(format!(
                            "`{argument}` is part of the path, so it cannot be empty, or be or \
                             hold a `.` or `..` segment"
                        ));
                    }
                    if !parameter.takes_slashes && slashes(&text) > 0 {
                        let argument = &parameter.argument;
                        return Err(format!(
                            "`{argument}` is one segment of the path, so it cannot hold a `/` or \
                             `\\`. If the API takes one there, only the operator can allow it, \
                             with slashes_in = [{argument:?}] in the manifest"
                        ));
                    }
                    intended += slashes(&text);
                    path.push_str(&text);
                }
            }
        }
        match may_climb(&path) || slashes(&path) > intended {
            true => {
                Err("together, the path's arguments make a `/`, or a `.` or `..` segment".into())
            }
            false => Ok(path),
        }
    }
}

/// As many as a server that decodes `text` could find.
fn slashes(text: &str) -> usize {
    decoded(text).matches(['/', '\\']).count()
}

/// Adds one parameter to a request's query.
pub fn add_to_query<B>(request: &mut Request<B>, name: &str, value: &str) -> Result<(), String> {
    let mark = if request.uri().query().is_some() { '&' } else { '?' };
    let pair = format!("{}={}", style::escaped(name), style::escaped(value));
    let uri = format!("{}{mark}{pair}", request.uri()).parse();
    *request.uri_mut() =
        uri.map_err(|error| format!("the arguments make no valid URL: {error}"))?;
    Ok(())
}

fn header_value(argument: &str, text: &str) -> Result<HeaderValue, String> {
    text.try_into().map_err(|_| {
        format!(
            "`{argument}` goes in a header, so it cannot hold a line break or control character"
        )
    })
}
