use belljar_sdk::store;
use belljar_sdk::testing::TestHost;

#[test]
fn values_last_until_the_next_test_host() {
    let _host = TestHost::new();
    store::set("b", &[1, 2]).unwrap();
    assert_eq!((store::increment("a", 5), store::increment("a", -2)), (Ok(5), Ok(3)));
    assert_eq!((store::get("a"), store::get("b")), (Ok(Some(3)), Ok(Some(vec![1, 2]))));
    assert_eq!(store::keys().unwrap(), ["a", "b"]);
    store::delete("a").unwrap();
    assert_eq!(store::get::<i64>("a"), Ok(None));

    let _host = TestHost::new();
    assert_eq!(store::keys(), Ok(Vec::new()));
}

#[test]
fn an_update_runs_again_on_a_value_that_changed_meanwhile() {
    let _host = TestHost::new();
    let doubled = store::update("n", |old: Option<i64>| {
        if old.is_none() {
            store::set("n", &21).unwrap();
        }
        2 * old.unwrap_or(1)
    });
    assert_eq!((doubled, store::get("n")), (Ok(42), Ok(Some(42))));
}

#[test]
fn failures_have_kinds() {
    let host = TestHost::new();
    store::set("name", "Ada").unwrap();
    assert_eq!(store::get::<i64>("name").unwrap_err().kind(), Some(store::FAILED));
    assert_eq!(store::increment("name", 1).unwrap_err().kind(), Some(store::FAILED));

    host.make_read_only();
    assert_eq!(store::delete("name").unwrap_err().kind(), Some(store::DENIED));
    assert_eq!(store::get("name"), Ok(Some("Ada".to_owned())));
}
