//! Just enough HTTP/1.1, on blocking sockets, for the client and the mock.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use anyhow::{Result, ensure};
use memchr::memmem;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// How long a server may stay silent. A large component's first compile is the longest wait.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits for input, and returns the places of the sources that have some.
pub fn readable<'a>(sources: impl IntoIterator<Item = BorrowedFd<'a>>) -> io::Result<Vec<usize>> {
    let watch = |source| PollFd::from_borrowed_fd(source, PollFlags::IN);
    let mut sources: Vec<_> = sources.into_iter().map(watch).collect();
    let limit = Timespec { tv_sec: PATIENCE.as_secs().cast_signed(), tv_nsec: 0 };
    if poll(&mut sources, Some(&limit))? == 0 {
        return Err(io::Error::other(format!("no reply came in {PATIENCE:?}")));
    }
    Ok((0..sources.len()).filter(|&place| !sources[place].revents().is_empty()).collect())
}

/// Carries one request or response at a time.
pub struct Connection {
    stream: BufReader<TcpStream>,
    /// What has arrived of the next message.
    input: Vec<u8>,
    head: String,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        let stream = BufReader::with_capacity(1 << 16, stream);
        Ok(Self { stream, input: Vec::new(), head: String::new() })
    }

    pub fn to_loopback(port: u16) -> Result<Self> {
        Self::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?)
    }

    pub fn socket(&self) -> BorrowedFd<'_> {
        self.stream.get_ref().as_fd()
    }

    pub fn write(&mut self, message: &[u8]) -> Result<()> {
        Ok(self.stream.get_mut().write_all(message)?)
    }

    /// Reads a whole message, and puts its body in `body`.
    pub fn read(&mut self, body: &mut Vec<u8>) -> Result<()> {
        while !self.read_once(body)? {}
        Ok(())
    }

    /// Reads what has arrived. True if that completed a message, whose body is then in `body`.
    pub fn read_once(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        let arrived = self.stream.fill_buf()?.len();
        ensure!(arrived > 0, "the connection closed");
        self.input.extend(self.stream.buffer());
        self.stream.consume(arrived);

        let Some(end) = memmem::find(&self.input, b"\r\n\r\n") else { return Ok(false) };
        str::from_utf8(&self.input[..end])?.clone_into(&mut self.head);
        let rest = &self.input[end + 4..];
        body.clear();
        let whole = match self.header("content-length") {
            Some(length) => rest.get(..length.parse()?).map(|all| body.extend(all)).is_some(),
            None if self.header("transfer-encoding").is_some() => unchunk(rest, body)?,
            None => true,
        };
        if whole {
            self.input.clear();
        }
        Ok(whole)
    }

    /// The last request's path, or the last response's status.
    pub fn subject(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

/// Appends the chunks to `body`. True if the last one is there.
fn unchunk(mut chunks: &[u8], body: &mut Vec<u8>) -> Result<bool> {
    while let Some(end) = memmem::find(chunks, b"\r\n") {
        let size = usize::from_str_radix(str::from_utf8(&chunks[..end])?, 16)?;
        let Some((chunk, rest)) = chunks[end + 2..].split_at_checked(size + 2) else { break };
        if size == 0 {
            return Ok(true);
        }
        body.extend(&chunk[..size]);
        chunks = rest;
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunked_body_is_whole_only_with_its_last_byte() {
        let chunks = b"2\r\nab\r\nA\r\n0\r\n\r\n56789\r\n0\r\n\r\n";
        assert!((0..chunks.len()).all(|cut| !unchunk(&chunks[..cut], &mut Vec::new()).unwrap()));
        let mut body = Vec::new();
        assert!(unchunk(chunks, &mut body).unwrap());
        assert_eq!(body, b"ab0\r\n\r\n56789");
    }
}
