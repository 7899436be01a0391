//! Which values look like secrets. A wrong yes costs a variable to set; a wrong no, a leak.

use std::sync::LazyLock;

use belljar_telemetry::redact::Redactor;
use heck::ToSnakeCase;
use regex::Regex;

const WORDS: &str = "auth authorization bearer cookie cookies credential credentials creds dsn jwt \
    key keys pass passphrase passwd pat pw pwd session sig signature webhook";
const ENDINGS: &str = "accesskey apikey authkey dbpass passwd password passwords privatekey secret \
    secretkey secrets token tokens";
/// A name that ends in one of these says where a secret is, or how it is used.
const HARMLESS_ENDINGS: [&str; 8] =
    ["dir", "file", "path", "mode", "type", "method", "url", "timeout"];
/// Random text of this length has a digit and a letter almost surely, and words seldom do.
const MIN_RANDOM: usize = 20;

/// A password in an address, or a name and value within the text, as in JSON or a connection
/// string.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r"://[^/\s]*@",
        // The user may be unknown, and a password may hold a `/`, though a port has no letter.
        r"://[^/: ]*:([^/\s@]+|[0-9]*[^/\s0-9]\S*)@",
        // As Go's MySQL driver takes it.
        r"^[^/: ]+:[^/\s]\S*@(tcp|unix)\(",
        r#"(token|secret|password|pwd|key|sig|auth|authorization)["']? *[=:][ "']*[^\s"']"#,
    ];
    Regex::new(&format!("(?i){}", ways.join("|"))).expect("the pattern is valid")
});
/// A flag or a name that a value follows.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:(--[\w-]+) +|([\w-]+)["']? *[=:])[ "']*([^\s"'&;,/]+)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `name` is its variable's, header's or flag's.
pub fn looks_secret(name: &str, value: &str) -> bool {
    !is_trivial(value) && (names_a_secret(name) || holds_secret(value))
}

fn is_trivial(value: &str) -> bool {
    matches!(&*value.to_lowercase(), "" | "true" | "false" | "0" | "1")
}

/// By its shape alone. A line break stands for a part that is not known.
pub fn holds_secret(text: &str) -> bool {
    let mut named = NAMED.captures_iter(text).map(|found| found.extract::<2>().1);
    EMBEDDED.is_match(text)
        || named.any(|[name, value]| names_a_secret(name) && !is_trivial(value))
        || Redactor::default().redact(text) != text
        || text.split(|c: char| !c.is_ascii_alphanumeric() && !"+_-".contains(c)).any(is_random)
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_snake_case();
    let tells = |word: &str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        WORDS.split(' ').any(|it| it == word) || ENDINGS.split(' ').any(|it| word.ends_with(it))
    };
    let last = name.rsplit('_').next().unwrap_or_default();
    name.split('_').any(tells) && (!HARMLESS_ENDINGS.contains(&last) || name.contains("webhook"))
}

/// Letters and digits that change places often, as in a key and not in `report-2024-final`.
fn is_random(word: &str) -> bool {
    let kinds: Vec<_> = word
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| (c.is_ascii_digit(), c.is_ascii_uppercase()))
        .collect();
    let changes = kinds.windows(2).filter(|pair| pair[0] != pair[1]).count();
    kinds.len() >= MIN_RANDOM
        && kinds.iter().any(|(is_digit, _)| *is_digit)
        && changes * 4 >= kinds.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_or_by_shape() {
        for (name, value) in [
            ("GITHUB_PERSONAL_ACCESS_TOKEN", "x"),
            ("--apiKey", "x"),
            ("PGPASSWORD", "x"),
            ("", "postgres://ada:pw@db/shop"),
            ("", "https://a.test/mcp?api_key=x"),
            ("HEADERS", r#"{"Authorization": "x"}"#),
            ("TOKEN2", "x"),
            ("S3_ACCESSKEY", "x"),
            ("", "postgres://\n:pw@db/shop"),
            ("", "postgres://ada:p/w@db/shop"),
            ("", "ada:pw@tcp(db:3306)/shop"),
            ("", "DB_PASS=x"),
            ("", "Cookie: id=x"),
            ("", "--token x"),
            ("A", "ghp_abcdefghijklmnopqrst"),
            ("", "https://a.test/s/3f9c1e7a-52b8-4d06-a1c9-e07b6d42f8a3/mcp"),
        ] {
            assert!(looks_secret(name, value), "{name}={value}");
        }
        for (name, value) in [
            ("AUTH_MODE", "oauth"),
            ("USE_AUTH", "true"),
            ("KEY_FILE", "/etc/key.pem"),
            ("MONKEY", "yes"),
            ("", "postgres://ada:\n@db/shop"),
            ("", "https://a.test:8443/@ada/notes"),
            ("", "--auth-mode oauth"),
            ("", "/home/ada/quarterly-report-2024-final"),
            ("API_URL", "https://grafana.example.com:3000/api/v1"),
        ] {
            assert!(!looks_secret(name, value), "{name}={value}");
        }
    }
}
