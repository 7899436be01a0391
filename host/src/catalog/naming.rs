//! The names that clients see.

use heck::ToSnakeCase;

use crate::source::sha256;

const MAX_NAME: usize = 64;
const HASH_DIGITS: usize = 8;
/// What an overlong name keeps before `_` and its hash.
const KEPT: usize = MAX_NAME - HASH_DIGITS - 1;

pub(super) fn snake(text: &str) -> String {
    text.to_snake_case().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// `<prefix>_<function>`, without saying the prefix twice.
pub fn name(prefix: &str, function: &str) -> String {
    name_as_spelled(prefix, &snake(function))
}

/// The same, changing only what MCP does not allow in a name.
pub(super) fn name_as_spelled(prefix: &str, function: &str) -> String {
    let is_illegal = |c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c);
    let (snake_prefix, function) = (snake(prefix), function.replace(is_illegal, "_"));
    let repeats = function
        .strip_prefix(&snake_prefix)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
    let mut name = match snake_prefix.is_empty() || repeats {
        true => function,
        false => format!("{snake_prefix}_{function}"),
    };
    if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    if name.len() > MAX_NAME {
        let hash = sha256(name.as_bytes());
        name = format!("{}_{}", &name[..KEPT], &hash[..HASH_DIGITS]);
    }
    name
}

/// What every name under one prefix begins with.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Claim(String);

impl Claim {
    pub fn new(prefix: &str) -> Self {
        Self(snake(prefix))
    }

    /// Whether a component with this prefix could have a tool called `name`.
    pub fn covers(&self, name: &str) -> bool {
        let digit = self.0.starts_with(|c: char| c.is_ascii_digit());
        let name = name.strip_prefix('_').filter(|_| digit).unwrap_or(name);
        if self.0.is_empty() || self.0.len() >= KEPT - 1 {
            return name.starts_with(&self.0[..self.0.len().min(KEPT - 1)]);
        }
        name.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_covered_by_their_prefix() {
        let long = "x".repeat(70);
        for (prefix, function, expected) in [
            ("echo", "echo", "echo"),
            ("files", "read-file", "files_read_file"),
            ("My-Files", "my-files-read", "my_files_read"),
            ("file", "files", "file_files"),
            ("", "getURL", "get_url"),
            ("3d café", "go", "_3d_caf__go"),
        ] {
            assert_eq!(name(prefix, function), expected);
            assert!(Claim::new(prefix).covers(expected), "{expected}");
        }
        assert_eq!(name_as_spelled("My-Notes", "API-get.self é"), "my_notes_API-get.self__");
        let (first, second) = (name(&long, "a"), name(&long, "b"));
        assert!(first.len() == MAX_NAME && first != second && Claim::new(&long).covers(&first));
        assert!(!Claim::new("tool1").covers("tool10_echo"));
    }
}
