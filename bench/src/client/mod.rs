//! An MCP client on one thread, with blocking I/O, so that it takes little of the servers' CPU.

mod dialect;
mod http;
mod stdio;

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use memchr::memmem;
use serde_json::{Value, json};

pub use self::dialect::{Dialect, Era};
pub use self::http::Http;
pub use self::stdio::Stdio;
use crate::work::{Records, Work, number_after, wrong};

const CALL: &str = "tools/call";

/// Carries messages, each one line of JSON.
pub trait Link {
    fn request(&mut self, method: &str, tool: Option<&str>, message: &str) -> Result<()>;
    fn notify(&mut self, method: &str, message: &str) -> Result<()>;
    fn receive(&mut self, message: &mut Vec<u8>) -> Result<()>;
    /// Forgets idle connections, which the server may have closed.
    fn reconnect(&mut self) {}
}

pub struct Client {
    /// What the requests so far must have exported.
    pub due: Records,
    /// The reply that came last.
    pub reply: Vec<u8>,
    link: Box<dyn Link>,
    dialect: Dialect,
    era_meta: String,
    last_id: u64,
    message: String,
}

impl Client {
    pub fn new(link: Box<dyn Link>, dialect: Dialect) -> Self {
        let era_meta = match dialect.era() {
            Era::Legacy => String::new(),
            Era::Modern => format!(
                r#","io.modelcontextprotocol/protocolVersion":"{}","io.modelcontextprotocol/clientCapabilities":{}"#,
                dialect.version, dialect.capabilities
            ),
        };
        let (due, reply, message) = Default::default();
        Self { due, reply, link, dialect, era_meta, last_id: 0, message }
    }

    pub fn handshake(&mut self) -> Result<()> {
        if self.dialect.era() == Era::Modern {
            return Ok(());
        }
        let params = format!(
            r#""protocolVersion":"{}","capabilities":{},"clientInfo":{{"name":"belljar-bench","version":"1"}},"#,
            self.dialect.version, self.dialect.capabilities
        );
        self.ask("initialize", &params)?;
        self.notify("notifications/initialized", "{}")
    }

    /// How many tools the first page of the list has.
    pub fn list(&mut self) -> Result<usize> {
        self.ask("tools/list", "")?;
        Ok(memmem::find_iter(&self.reply, br#""inputSchema""#).count())
    }

    /// Starts a call, and returns its id.
    pub fn send(&mut self, work: &Work) -> Result<u64> {
        self.due.spans += work.records.spans;
        self.due.logs += work.records.logs;
        let Some(call) = &self.dialect.call else {
            return self.request(CALL, Some(&work.tool), |id, json| {
                json.extend([r#""name":""#, &work.tool, r#"","arguments":"#]);
                work.write_arguments(id, json);
                json.push(',');
            });
        };
        self.last_id += 1;
        let (id, json) = (self.last_id, &mut self.message);
        json.clear();
        for piece in call.split('$') {
            match piece {
                "id" => write!(json, "{id}")?,
                "tool" => json.push_str(&work.tool),
                "arguments" => work.write_arguments(id, json),
                text => json.push_str(text),
            }
        }
        json.push('\n');
        self.link.request(CALL, Some(&work.tool), json).map(|()| id)
    }

    /// Makes a call that is held for approval, and approves it. For stdio, before 2026-07-28.
    pub fn call_approving(&mut self, work: &Work) -> Result<()> {
        let id = self.send(work)?;
        self.link.receive(&mut self.reply)?;
        let question: Value = serde_json::from_slice(&self.reply)?;
        if question["method"] != "elicitation/create" {
            return Err(wrong("a call that needs approval", &self.reply));
        }
        let result = json!({"action": "accept", "content": {}});
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": result});
        self.link.notify("", &format!("{answer}\n"))?;
        self.receive()?;
        work.check(id, &self.reply)
    }

    pub fn reconnect(&mut self) {
        self.link.reconnect();
    }

    /// Waits for a reply, and returns its id.
    pub fn receive(&mut self) -> Result<u64> {
        loop {
            self.link.receive(&mut self.reply)?;
            if let Some(id) = number_after(&self.reply, r#""id":"#) {
                return Ok(id);
            }
            if memmem::find(&self.reply, br#""method":"notifications/"#).is_none() {
                return Err(wrong("a request", &self.reply));
            }
        }
    }

    /// The replies that have come, by id. It waits only for a ping, which is answered behind them.
    pub fn replies_so_far(&mut self) -> Result<Vec<(u64, Vec<u8>)>> {
        self.due.spans += 1;
        let (ping, mut replies) = (self.request("ping", None, |_, _| ())?, Vec::new());
        loop {
            match self.receive()? {
                id if id == ping => return Ok(replies),
                id => replies.push((id, self.reply.clone())),
            }
        }
    }

    pub fn cancel(&mut self, id: u64) -> Result<()> {
        self.notify("notifications/cancelled", &format!(r#"{{"requestId":{id}}}"#))
    }

    pub fn call(&mut self, work: &Work) -> Result<()> {
        self.burst(work, 1)
    }

    /// Starts `calls` at once, and waits for them all.
    pub fn burst(&mut self, work: &Work, calls: usize) -> Result<()> {
        self.keep_busy(work, calls, Duration::ZERO).map(drop)
    }

    /// Keeps calls outstanding for `time`, then waits for the last. Returns how many were made.
    /// On stdio, several calls in flight must fit one pipe buffer, since writing blocks.
    pub fn keep_busy(&mut self, work: &Work, in_flight: usize, time: Duration) -> Result<u64> {
        let (started, first_id) = (Instant::now(), self.last_id);
        let mut waiting = (0..in_flight).map(|_| self.send(work)).collect::<Result<Vec<_>>>()?;
        while !waiting.is_empty() {
            let id = self.receive()?;
            let place = waiting.iter().position(|it| *it == id);
            waiting.swap_remove(place.ok_or_else(|| wrong("no call in flight", &self.reply))?);
            work.check(id, &self.reply)?;
            if started.elapsed() < time {
                waiting.push(self.send(work)?);
            }
        }
        Ok(self.last_id - first_id)
    }

    /// `params` is JSON members, each followed by a comma.
    fn ask(&mut self, method: &str, params: &str) -> Result<()> {
        self.due.spans += 1;
        let id = self.request(method, None, |_, json| json.push_str(params))?;
        let answered =
            self.receive()? == id && memmem::find(&self.reply, br#""result":"#).is_some();
        if answered { Ok(()) } else { Err(wrong(method, &self.reply)) }
    }

    fn request(
        &mut self,
        method: &str,
        tool: Option<&str>,
        write_params: impl FnOnce(u64, &mut String),
    ) -> Result<u64> {
        self.last_id += 1;
        let (id, meta, json) = (self.last_id, &self.era_meta, &mut self.message);
        json.clear();
        write!(json, r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"#)?;
        write_params(id, json);
        writeln!(json, r#""_meta":{{"traceparent":"00-{id:032x}-{id:016x}-01"{meta}}}}}}}"#)?;
        self.link.request(method, tool, json)?;
        Ok(id)
    }

    fn notify(&mut self, method: &str, params: &str) -> Result<()> {
        let message = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#);
        self.link.notify(method, &(message + "\n"))
    }
}
