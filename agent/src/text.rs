//! Reading text that a person saved or piped.

use std::io::Read;

use anyhow::{Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};

/// More than this would fill most models' context by itself.
const MAX_KIB: u64 = 256;

/// UTF-8, or UTF-16 with a byte order mark, as PowerShell writes; with any line ending.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// All of something that is meant for the model.
pub fn read_limited(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take((MAX_KIB << 10) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_KIB << 10, "it is over {MAX_KIB} KiB; shorten it");
    Ok(bytes)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
