use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::*;

fn rule(allow: &str, more: &str) -> HttpRule {
    toml::from_str(&format!("allow = '{allow}'\n{more}")).unwrap()
}

fn allows(allow: &str, url: &str) -> bool {
    HttpRule::find(&[rule(allow, "")], &Method::GET, &url.parse().unwrap()).is_some()
}

fn effect(rules: &[HttpRule], method: &Method, url: &str) -> Option<Effect> {
    let url = url.parse().unwrap();
    HttpRule::find(rules, method, &url).map(|rule| rule.effect_among(rules, method, &url))
}

#[test]
fn paths_match_by_whole_segments_after_normalising() {
    for path in ["/v1", "/v1/", "/v1/a?b=..", "/%761/a", "/x/../v1/a", "/v1/group%2Fproject"] {
        assert!(allows("https://a.test/v1/", &format!("https://A.test.:443{path}")), "{path}");
    }
    for path in ["/", "/v10", "/v1/../x", "/v1/%2e%2e/x", "/v1/..%2fx", "/v1/..;/x", "/v1%2Fa"] {
        assert!(!allows("https://a.test/v1", &format!("https://a.test{path}")), "{path}");
    }
}

#[test]
fn scheme_host_and_port_must_all_match() {
    assert!(allows("https://*.a.test", "https://x.y.a.test/"));
    assert!(allows("https://*", "https://b.test/any"));
    for url in ["https://a.test", "https://xa.test", "http://x.a.test", "https://x.a.test:8443"] {
        assert!(!allows("https://*.a.test", url), "{url}");
    }
}

#[test]
fn a_star_is_one_segment_that_no_server_reads_as_empty() {
    for name in ["", "a/b", ".", "%252e", ";x", "%20", "%2F", "..%2Fb"] {
        assert!(!allows("https://a.test/s/*/go", &format!("https://a.test/s/{name}/go")), "{name}");
    }
    assert!(allows("https://a.test/s/*/go", "https://a.test/s/group%2Fproject/go"));
    assert!(allows("https://a.test/%2A", "https://a.test/*"));
    assert!(!allows("https://a.test/%2A", "https://a.test/b"));
}

fn words<'a>(random: &mut StdRng, from: &[&'a str]) -> Vec<&'a str> {
    (0..random.random_range(0..4)).map(|_| *from.choose(random).unwrap()).collect()
}

/// The same path to any server.
fn respell(random: &mut StdRng, path: &[&str]) -> String {
    let spell = |word: &&str| match random.random_range(0..4) {
        0 => format!("/%{:02X}{}", word.as_bytes()[0], &word[1..]),
        1 => format!("/./{word}"),
        2 => format!("/detour/%2e%2E/{word}"),
        _ => format!("/{word}"),
    };
    path.iter().map(spell).collect()
}

#[test]
fn any_url_matches_exactly_when_its_parts_do() {
    let random = &mut StdRng::seed_from_u64(15);
    let names = ["a.test", "x.a.test", "xa.test", "a.test.b.test"];
    let hosts = [("a.test", &names[..1]), ("*.a.test", &names[1..2]), ("*", &names[..])];
    let mut matched = 0;
    for _ in 0..5000 {
        let (host, covered) = *hosts.choose(random).unwrap();
        let (wanted, path) = (words(random, &["a", "ab", "*"]), words(random, &["a", "ab", "A"]));
        let name = names.choose(random).unwrap();
        let port = *["", ":443", ":8443"].choose(random).unwrap();
        let tail = ["", "/", "?to=/a/../ab", "#/a"].choose(random).unwrap();
        let allow = format!("https://{host}/{}", wanted.join("/"));
        let url = format!("https://{name}{port}{}", respell(random, &path));
        let expected = covered.contains(name)
            && port != ":8443"
            && wanted.len() <= path.len()
            && wanted.iter().zip(&path).all(|(wanted, got)| *wanted == "*" || wanted == got);
        assert_eq!(allows(&allow, &format!("{url}{tail}")), expected, "{allow} {url}{tail}");
        matched += usize::from(expected);

        let climb = ["..%2f", "%252e%252e/", "..;/", "..%5c"].choose(random).unwrap();
        assert!(wanted.is_empty() || !allows(&allow, &format!("{url}/{climb}x")), "{url} {climb}");
    }
    assert!(matched > 300, "{matched}");
}

#[test]
fn the_order_of_rules_never_changes_what_a_request_counts_as() {
    let random = &mut StdRng::seed_from_u64(16);
    let keys = ["", "reads = true", "reads = false", "approve = true", "approve = 'operator'"];
    for _ in 0..1000 {
        let mut one = || {
            let allow = format!("https://a.test/{}", words(random, &["a", "b", "*"]).join("/"));
            rule(&allow, &format!("methods = ['GET', 'POST']\n{}", keys.choose(random).unwrap()))
        };
        let mut rules = [one(), one(), one(), one()];
        let url = format!("https://a.test/{}", words(random, &["a", "b"]).join("/"));
        let effects = |rules: &[_]| [Method::GET, Method::POST].map(|it| effect(rules, &it, &url));
        let before = effects(&rules);
        rules.shuffle(random);
        assert_eq!(effects(&rules), before, "{url} {rules:?}");
    }
}

#[test]
fn no_spelling_takes_a_request_from_a_held_rule_to_a_free_one() {
    let random = &mut StdRng::seed_from_u64(17);
    let held = rule("https://a.test/v1/*/stop", "methods = ['POST']\napprove = true");
    let expected = Some(Effect::Write(held.approve));
    let rules = [rule("https://a.test/", "methods = ['POST']\nreads = true"), held];
    for _ in 0..2000 {
        let mut url = String::from("https://a.test/");
        for word in ["v1", "db", "stop"] {
            url += &if random.random() { word.to_uppercase() } else { word.into() };
            url += ["", ";a=b", ".json", "%20"].choose(random).unwrap();
            url +=
                ["/", "//", "%2F", "%252f", "%5C", "/%252e/", "/x/..%2f"].choose(random).unwrap();
        }
        assert_eq!(effect(&rules, &Method::POST, &url), expected, "{url}");
    }
    assert_eq!(effect(&rules, &Method::POST, "https://a.test/v1/db/stopped"), Some(Effect::Read));
}
