//! Streamable HTTP, with a kept-alive connection for each call in flight.

use std::fmt::Write;

use anyhow::Result;

use super::{Dialect, Era, Link};
use crate::wire::{Connection, readable};
use crate::work::wrong;

pub struct Http {
    port: u16,
    era: Era,
    /// The request line, and the headers that every request has.
    head: String,
    in_session: bool,
    idle: Vec<Connection>,
    busy: Vec<Connection>,
    /// Places in `busy` that have input, in rising order, so that removing one moves no other.
    ready: Vec<usize>,
    request: String,
}

impl Http {
    pub fn new(port: u16, dialect: &Dialect, token: Option<&str>) -> Self {
        let mut head = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {}\r\n",
            dialect.version
        );
        head.extend(dialect.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        head.extend(token.map(|token| format!("authorization: Bearer {token}\r\n")));
        let (idle, busy, ready, request) = Default::default();
        Self { port, era: dialect.era(), head, in_session: false, idle, busy, ready, request }
    }

    /// Takes whichever response is whole first: waiting for one would hold up the others.
    fn next_answered(&mut self, body: &mut Vec<u8>) -> Result<Connection> {
        loop {
            while let Some(place) = self.ready.pop() {
                if self.busy[place].read_once(body)? {
                    return Ok(self.busy.remove(place));
                }
            }
            self.ready = readable(self.busy.iter().map(Connection::socket))?;
        }
    }
}

impl Link for Http {
    fn request(&mut self, method: &str, tool: Option<&str>, message: &str) -> Result<()> {
        let request = &mut self.request;
        request.clone_from(&self.head);
        if self.era == Era::Modern {
            request.extend(["mcp-method: ", method, "\r\n"]);
            request.extend(tool.into_iter().flat_map(|tool| ["mcp-name: ", tool, "\r\n"]));
        }
        write!(request, "content-length: {}\r\n\r\n{message}", message.len())?;
        let mut connection =
            self.idle.pop().map_or_else(|| Connection::to_loopback(self.port), Ok)?;
        connection.write(request.as_bytes())?;
        self.busy.push(connection);
        Ok(())
    }

    fn notify(&mut self, method: &str, message: &str) -> Result<()> {
        self.request(method, None, message)?;
        self.receive(&mut Vec::new())
    }

    fn reconnect(&mut self) {
        self.idle.clear();
    }

    /// An event stream is left framed, since replies are only searched.
    fn receive(&mut self, message: &mut Vec<u8>) -> Result<()> {
        let connection = self.next_answered(message)?;
        let status = connection.subject();
        if !status.starts_with('2') {
            return Err(wrong(&format!("a request, with status {status}"), message));
        }
        if self.era == Era::Legacy
            && !self.in_session
            && let Some(session) = connection.header("mcp-session-id")
        {
            self.head.extend(["mcp-session-id: ", session, "\r\n"]);
            self.in_session = true;
        }
        self.idle.push(connection);
        Ok(())
    }
}
