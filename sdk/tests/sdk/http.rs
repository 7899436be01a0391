use belljar_sdk::http::{self, Request, RequestBuilder, Response};
use belljar_sdk::testing::TestHost;
use belljar_sdk::{Json, json};

fn sent(request: RequestBuilder) -> Request {
    let host = TestHost::new();
    host.on_http(|_| Ok(Response::new(204, "")));
    request.send().unwrap();
    host.requests().remove(0)
}

#[test]
fn text_in_a_url_stays_text() {
    let request = http::get("https://a.test/v1/?k=1#top").segment("../é +?").query("q", "a&b=c #");
    let request = sent(request);
    assert_eq!(request.url, "https://a.test/v1/..%2F%C3%A9%20%2B%3F?k=1&q=a%26b%3Dc+%23");
    assert_eq!(request.query("q").as_deref(), Some("a&b=c #"));
}

#[test]
fn bodies_bring_a_content_type_unless_one_is_given() {
    let form = sent(http::post("http://a.test").form(&[("q", "1 + 1")]));
    assert_eq!(form.body, b"q=1+%2B+1");
    assert_eq!(form.header("Content-Type"), Some("application/x-www-form-urlencoded"));

    let json = sent(http::post("http://a.test").header("Content-Type", "x/y").json(&json!([1])));
    assert_eq!(json.body, b"[1]");
    assert_eq!(json.headers, [("content-type".to_owned(), "x/y".to_owned())]);
}

#[test]
fn a_malformed_request_is_not_sent_or_repeated() {
    let host = TestHost::new();
    for url in ["", "a.test", "ftp://a.test/SECRET", "http://a.test/SECRET key"] {
        let error = http::get(url).send().unwrap_err();
        assert_eq!(error.kind(), Some(http::INVALID_REQUEST), "{url}");
        assert!(!error.message().contains("SECRET"));
    }
    assert!(http::get("http://a.test/v1").segment("..").send().unwrap_err().is_invalid_arguments());
    assert_eq!(host.requests(), []);
}

#[test]
fn failures_have_kinds() {
    let _host = TestHost::new();
    assert_eq!(http::get("http://a.test").send().unwrap_err().kind(), Some(http::DENIED));

    let page = Response::new(502, "<html>");
    assert_eq!(page.json::<Json>().unwrap_err().kind(), Some(http::BAD_BODY));
    assert_eq!(page.error_for_status().unwrap_err().kind(), Some(http::BAD_STATUS));
}

/// What is sent after `request` is redirected once.
fn redirected(request: RequestBuilder, status: u16, location: &str) -> Request {
    let (host, headers) = (TestHost::new(), vec![("Location".to_owned(), location.to_owned())]);
    let redirect = std::cell::Cell::new(Some(Response { headers, ..Response::new(status, "") }));
    host.on_http(move |_| Ok(redirect.take().unwrap_or(Response::new(200, "there"))));
    assert_eq!(request.send().unwrap().text(), "there");
    host.requests().remove(1)
}

#[test]
fn a_location_is_resolved_against_the_request() {
    for (location, url) in [
        ("g", "http://a.test/b/c/g"),
        ("../g?x=../y#top", "http://a.test/b/g?x=../y"),
        ("../../../g/.", "http://a.test/g/"),
        ("?y=a:b", "http://a.test/b/c/d?y=a:b"),
        ("/a b", "http://a.test/a%20b"),
        ("//b.test", "http://b.test/"),
        ("HTTPS://b.test:8/x", "https://b.test:8/x"),
    ] {
        assert_eq!(redirected(http::get("http://a.test/b/c/d?q"), 302, location).url, url);
    }
}

#[test]
fn a_redirect_keeps_what_fetch_keeps() {
    let post = || http::post("http://a.test/").header("Authorization", "mine").json(&1);
    for status in [301, 302, 303] {
        let next = redirected(post(), status, "/next");
        assert_eq!((&*next.method, next.body.len()), ("GET", 0));
        assert_eq!(next.headers, [("authorization".to_owned(), "mine".to_owned())]);
    }
    for (status, elsewhere) in [(307, "http://a.test:81/"), (308, "https://a.test/")] {
        let next = redirected(post(), status, elsewhere);
        assert_eq!((&*next.method, &*next.body), ("POST", &b"1"[..]));
        assert_eq!(next.header("authorization"), None);
    }
}

#[test]
fn redirects_end_and_can_be_left_to_the_tool() {
    for (location, requests) in [("/again", 21), ("file:///etc/passwd", 1)] {
        let (host, headers) = (TestHost::new(), vec![("location".into(), location.to_owned())]);
        host.on_http(move |_| Ok(Response { headers: headers.clone(), ..Response::new(302, "") }));
        assert_eq!(http::get("http://a.test").send().unwrap_err().kind(), Some(http::BAD_STATUS));
        assert_eq!(host.requests().len(), requests);
        assert_eq!(http::get("http://a.test").follow_redirects(false).send().unwrap().status, 302);
    }
}
