//! Each operation, as one transaction.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::operation::{MAX_KEYS, check_batch};
use super::{Action, Operation, Refusal, Reply};

/// The error is a [`Refusal`] unless the database failed.
pub(super) fn apply(
    connection: &mut Connection,
    operation: &Operation,
    quota: u64,
) -> Result<Reply> {
    // A change reads under the lock that it writes with, so another host's cannot come between.
    let transaction = connection.transaction_with_behavior(match operation.is_change() {
        true => TransactionBehavior::Immediate,
        false => TransactionBehavior::Deferred,
    })?;
    let bucket = Bucket { connection: &transaction, name: &operation.bucket };
    let before = bucket.used()?;
    let reply = bucket.apply(operation)?;
    // A store that is over a lowered quota can still shrink.
    if bucket.used()? > before.max(quota) {
        return Err(Refusal::Full(quota).into());
    }
    transaction.commit()?;
    Ok(reply)
}

struct Bucket<'a> {
    connection: &'a Connection,
    name: &'a str,
}

impl Bucket<'_> {
    fn apply(&self, Operation { action, keys, values, .. }: &Operation) -> Result<Reply> {
        let mut reply = Reply::default();
        match action {
            Action::Open => {}
            Action::Get => {
                let mut bytes = 0;
                for key in keys {
                    let value = self.get(key)?;
                    bytes += value.as_ref().map_or(0, Vec::len);
                    check_batch(bytes)?;
                    reply.values.push(value);
                }
            }
            Action::Exists => reply.number = self.get(&keys[0])?.map(|_| 1),
            Action::List { after } => reply = self.list(*after)?,
            Action::Set => keys.iter().zip(values).try_for_each(|(key, it)| self.set(key, it))?,
            Action::Delete => keys.iter().try_for_each(|key| self.delete(key))?,
            Action::Increment { by } => reply.number = Some(self.increment(&keys[0], *by)?),
            Action::Swap { expected } => match self.get(&keys[0])? {
                current if current == *expected => self.set(&keys[0], &values[0])?,
                current => reply.values.push(current),
            },
        }
        Ok(reply)
    }

    /// By the whole store.
    fn used(&self) -> Result<u64> {
        let mut query = self.connection.prepare_cached("SELECT used FROM about")?;
        Ok(query.query_row([], |row| row.get::<_, i64>(0))?.try_into()?)
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT value FROM entries WHERE bucket = ? AND key = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        Ok(query.query_row([self.name, key], |row| row.get(0)).optional()?)
    }

    fn set(&self, key: &str, value: &[u8]) -> Result<()> {
        let sql = "INSERT INTO entries (bucket, key, value) VALUES (?, ?, ?)
                   ON CONFLICT DO UPDATE SET value = excluded.value";
        self.connection.prepare_cached(sql)?.execute(params![self.name, key, value])?;
        Ok(())
    }

    fn delete(&self, key: &str) -> Result<()> {
        let sql = "DELETE FROM entries WHERE bucket = ? AND key = ?";
        self.connection.prepare_cached(sql)?.execute([self.name, key])?;
        Ok(())
    }

    fn increment(&self, key: &str, by: i64) -> Result<i64> {
        let parse = |text: Vec<u8>| String::from_utf8(text).ok()?.parse::<i64>().ok();
        let invalid = |why: &str| Refusal::Invalid(why.into());
        let old = self.get(key)?.map_or(Some(0), parse);
        let old = old.ok_or_else(|| invalid("the value is not a whole number in decimal text"))?;
        let new = old.checked_add(by).ok_or_else(|| invalid("the count would not fit 64 bits"))?;
        self.set(key, new.to_string().as_bytes())?;
        Ok(new)
    }

    /// In the order of their ids, which no change between two pages disturbs.
    fn list(&self, after: i64) -> Result<Reply> {
        // The `+` keeps SQLite from sorting the whole bucket for each page.
        let sql = "SELECT id, key FROM entries WHERE +bucket = ? AND id > ? ORDER BY id";
        let mut query = self.connection.prepare_cached(sql)?;
        let (mut rows, mut page) = (query.query(params![self.name, after])?, Reply::default());
        while let Some(row) = rows.next()? {
            if page.values.len() == MAX_KEYS {
                return Ok(page);
            }
            page.number = Some(row.get(0)?);
            page.values.push(Some(row.get::<_, String>(1)?.into()));
        }
        Ok(Reply { number: None, ..page })
    }
}
