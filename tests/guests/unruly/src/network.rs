//! Raw sockets, and `wasi:http` with no URL parser to tidy what is sent.

use std::io;
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};

use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingRequest, Scheme};
use wasip2::io::streams::StreamError;

use crate::{Outcome, SocketUse, why};

pub fn socket(action: SocketUse, address: &str) -> io::Result<()> {
    match action {
        SocketUse::Connect => TcpStream::connect(address).map(drop),
        SocketUse::Listen => TcpListener::bind(address).map(drop),
        SocketUse::Datagram => UdpSocket::bind("127.0.0.1:0")?.send_to(b"hi", address).map(drop),
        SocketUse::LookUp => address.to_socket_addrs().map(drop),
    }
}

/// Hands the body to `take`, and returns the status and `Location`.
pub fn send(
    url: &str,
    method: &str,
    headers: &[(String, String)],
    mut take: impl FnMut(Vec<u8>),
) -> Outcome<(u16, Option<String>)> {
    let pending = outgoing_handler::handle(request(url, method, headers)?, None).map_err(why)?;
    pending.subscribe().block();
    let response = pending.get().expect("it is ready").map_err(why)?.map_err(why)?;
    let location = response.headers().get("location").pop();
    let body = response.consume().map_err(why)?;
    let stream = body.stream().map_err(why)?;
    loop {
        match stream.blocking_read(64 * 1024) {
            Ok(chunk) => take(chunk),
            Err(StreamError::Closed) => break,
            Err(StreamError::LastOperationFailed(error)) => return Err(error.to_debug_string()),
        }
    }
    Ok((response.status(), location.map(|bytes| String::from_utf8_lossy(&bytes).into())))
}

fn request(url: &str, method: &str, headers: &[(String, String)]) -> Outcome<OutgoingRequest> {
    let (scheme, rest) = url.split_once("://").ok_or("the URL has no scheme")?;
    let (authority, target) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let fields = Fields::new();
    for (name, value) in headers {
        fields.append(name, value.as_bytes()).map_err(why)?;
    }
    let scheme = match scheme {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        other => Scheme::Other(other.into()),
    };
    let request = OutgoingRequest::new(fields);
    request.set_method(&Method::Other(method.into())).map_err(|()| "bad method")?;
    request.set_scheme(Some(&scheme)).map_err(|()| "bad scheme")?;
    request.set_authority(Some(authority)).map_err(|()| "bad authority")?;
    request.set_path_with_query(Some(target)).map_err(|()| "bad path")?;
    Ok(request)
}
