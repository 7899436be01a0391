use serde_json::json;

use super::{accept, complaint, with_x};

#[test]
fn each_kind_of_pattern_tells_good_from_bad() {
    for (pattern, good, bad) in [
        (r"^(?!\.)(?=.*b)(?!.*\.\.)[a-z.]+$", "a.b", "a..b"),
        (r"^(?![(?!])é.+", "éa", "!"),
        (r"^(?=(a))\1b", "ab", "b"),
        (r"^[a-z]{2,3}$", "abc", "abcd"),
        (r"\bcat\b", "a cat", "cats"),
        (r"^(?:(?!no).)*$", "yes", "a no"),
        (r"(?<!x)\p{Lu}$", "aÉ", "xÉ"),
        (r"^\d+$", "12", "١٢"),
    ] {
        let schema = with_x(json!({"type": "string", "pattern": pattern}));
        assert_eq!(accept(&schema).check(&mut json!({"x": good})), Ok(()), "{pattern}");
        assert!(complaint(&schema, json!({"x": bad})).contains("that matches"), "{pattern}");
    }
}

#[test]
fn giving_up_is_no_verdict_even_under_not() {
    let schema = with_x(json!({"not": {"pattern": "^(?:(?=.*c).)*$"}}));
    assert!(complaint(&schema, json!({"x": "c".repeat(100_000)})).contains("too much text"));
    assert_eq!(accept(&schema).check(&mut json!({"x": "a"})), Ok(()));
}

#[test]
fn patterns_apply_to_keys() {
    let schema = json!({
        "patternProperties": {"^n_": {"type": "integer"}},
        "propertyNames": {"pattern": "^[a-z_]+$"},
    });
    assert_eq!(accept(&schema).check(&mut json!({"n_a": 1, "b": "x"})), Ok(()));
    assert!(complaint(&schema, json!({"n_a": "x"})).contains("an integer"));
    assert!(complaint(&schema, json!({"B": 1})).contains("does not match"));
}
