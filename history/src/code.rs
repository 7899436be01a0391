//! The files that recordings ran, each kept once and for as long as a recording needs it.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use crate::search::Reader;

pub struct Code {
    pub digest: String,
    /// Called on the writing thread, if these bytes are not kept yet. None if they have gone.
    pub read: Box<dyn Fn() -> Option<Vec<u8>> + Send>,
}

/// A digest, and its bytes in LZ4.
type Packed<'a> = (&'a str, Vec<u8>);

#[derive(Default)]
pub(crate) struct Shelf {
    /// Not worth reading again.
    too_large: HashSet<String>,
}

impl Shelf {
    /// Comes before the transaction, so that other hosts do not wait for it.
    pub fn read_missing<'a>(
        &mut self,
        connection: &Connection,
        needed: &'a [Code],
        room: i64,
    ) -> Result<Vec<Packed<'a>>> {
        let mut missing = Vec::new();
        for Code { digest, read } in needed {
            let mut kept = connection.prepare_cached("SELECT 1 FROM code WHERE digest = ?")?;
            if self.too_large.contains(digest) || kept.exists([digest])? {
                continue;
            }
            match read().map(|bytes| lz4_flex::block::compress_prepend_size(&bytes)) {
                Some(packed) if packed.len() as i64 <= room => missing.push((&**digest, packed)),
                Some(_) => drop(self.too_large.insert(digest.clone())),
                None => {}
            }
        }
        Ok(missing)
    }

    pub fn store(
        connection: &Connection,
        needed: &[Code],
        new: Vec<Packed>,
        batch: i64,
    ) -> Result<()> {
        for packed in new {
            connection.execute("INSERT OR IGNORE INTO code VALUES (?, ?)", packed)?;
        }
        for code in needed {
            let mut used = connection.prepare_cached("REPLACE INTO code_use VALUES (?, ?)")?;
            used.execute(params![code.digest, batch])?;
        }
        Ok(())
    }
}

impl Reader {
    /// The bytes that were kept under `digest`.
    pub fn code(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let mut found = None;
        self.each(|file| {
            if found.is_none() {
                let query = "SELECT bytes FROM code WHERE digest = ?";
                let packed: Option<Vec<u8>> =
                    file.connection.query_row(query, [digest], |row| row.get(0)).optional()?;
                found =
                    packed.map(|it| lz4_flex::block::decompress_size_prepended(&it)).transpose()?;
            }
            Ok(())
        })?;
        Ok(found)
    }
}
