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
