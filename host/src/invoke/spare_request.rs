//! A copy of a request, for the few calls that turn out to need another round.

use serde_json::Map;

use crate::source::Request;

/// A tool's arguments are kept as text, which is many times smaller and quicker to make.
pub(super) struct SpareRequest {
    without_arguments: Request,
    arguments: Vec<u8>,
}

impl SpareRequest {
    pub fn of(request: &Request) -> Self {
        let Request::CallTool { name, arguments } = request else {
            return Self { without_arguments: request.clone(), arguments: Vec::new() };
        };
        Self {
            without_arguments: Request::CallTool { name: name.clone(), arguments: Map::new() },
            arguments: sonic_rs::to_vec(arguments).expect("they are JSON"),
        }
    }

    pub fn restored(&self) -> Request {
        let mut request = self.without_arguments.clone();
        if let Request::CallTool { arguments, .. } = &mut request {
            *arguments = serde_json::from_slice(&self.arguments).expect("they were parsed before");
        }
        request
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_come_back_exactly() {
        let deepest = format!("{}{}", "[".repeat(126), "]".repeat(126));
        let numbers = "[1.0,-0.0,0.1,5e-324,1.7976931348623157e308,18446744073709551615,-1]";
        let text = format!(r#"{{"z":{numbers},"a":"\u0000é😀\"","deep":{deepest}}}"#);
        let arguments = serde_json::from_str(&text).unwrap();
        let request = Request::CallTool { name: "t".into(), arguments };
        let written = |it: &Request| serde_json::to_string(&it.arguments()).unwrap();
        assert_eq!(written(&SpareRequest::of(&request).restored()), written(&request));
    }
}
