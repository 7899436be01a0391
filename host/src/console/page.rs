//! The page's files, carried in the binary.

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use http::header::CONTENT_TYPE;

macro_rules! embed {
    ($($media_type:literal: $($name:literal),+;)+) => {
        &[$($((concat!("/page/", $name), $media_type, include_str!(concat!("page/", $name)))),+),+]
    };
}

/// Path, media type and text.
const ASSETS: &[(&str, &str, &str)] = embed! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css", "finding.css", "tools.css", "traces.css";
    "text/javascript; charset=utf-8": "activity.js", "api.js", "approvals.js", "build.js",
        "caller.js", "denials.js", "dom.js", "fields.js", "filters.js", "inputs.js", "json.js",
        "listing.js", "main.js", "recordings.js", "result.js", "route.js", "tools.js",
        "traces.js", "waterfall.js", "widgets.js";
};

pub fn index() -> Router {
    Router::new().route("/", get(Html(include_str!("page/index.html"))))
}

pub fn assets() -> Router {
    ASSETS.iter().fold(Router::new(), |router, &(path, media_type, text)| {
        router.route(path, get(([(CONTENT_TYPE, media_type)], text)))
    })
}
