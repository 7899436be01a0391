//! A plain component that misbehaves on request. `wit/world.wit` lists how.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "wit-bindgen generates it")]

mod files;
mod network;

use std::arch::wasm32::memory_grow;
use std::fmt::Debug;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs, io};

use exports::belljar::unruly::antics::{
    Change, Complaint, Guest, Response, SocketUse, Surroundings,
};
use wasip2::clocks::monotonic_clock;
use wasip2::filesystem::preopens;
use wasip2::http::types::Fields;

wit_bindgen::generate!({ world: "unruly", generate_all });

type Outcome<T = ()> = Result<T, String>;

const PAGES_PER_MEBIBYTE: usize = 16;

fn why(error: impl Debug) -> String {
    format!("{error:?}")
}

fn grow(mebibytes: u32) -> bool {
    memory_grow::<0>(mebibytes as usize * PAGES_PER_MEBIBYTE) != usize::MAX
}

struct Unruly;

impl Guest for Unruly {
    fn ping() -> String {
        "pong".into()
    }

    fn count() -> u32 {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        CALLS.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn spin() {
        loop {
            std::hint::spin_loop();
        }
    }

    fn sleep(milliseconds: u32) {
        std::thread::sleep(Duration::from_millis(milliseconds.into()));
    }

    fn recurse() -> u64 {
        // The indirect call keeps the optimiser from making this a loop.
        black_box(Self::recurse as fn() -> u64)() + 1
    }

    fn panic(message: String) {
        panic!("{message}");
    }

    fn exit() {
        std::process::exit(1);
    }

    fn fail(message: String) -> Outcome {
        Err(message)
    }

    fn complain(message: String) -> Result<(), Complaint> {
        Err(Complaint::UpstreamTimeout(message))
    }

    fn hoard(mebibytes: u32, then: Option<String>) -> Outcome {
        if !grow(mebibytes) {
            return Err("no room".into());
        }
        then.map_or(Ok(()), |url| Self::drain(url, None))
    }

    fn probe_memory() -> u32 {
        (0..).take_while(|_| grow(1)).count() as u32
    }

    fn gorge() {
        loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak());
        }
    }

    fn output(bytes: u32) -> String {
        "x".repeat(bytes as usize)
    }

    fn print(text: String, times: Option<u32>, stderr: Option<bool>) {
        for _ in 0..times.unwrap_or(1) {
            if stderr == Some(true) { eprintln!("{text}") } else { println!("{text}") }
        }
    }

    fn handles(count: u32) {
        black_box((0..count).map(|_| monotonic_clock::subscribe_duration(1)).collect::<Vec<_>>());
    }

    fn random(bytes: u64) -> u64 {
        wasip2::random::random::get_random_bytes(bytes).len() as u64
    }

    fn huge_header(bytes: u32) -> Outcome {
        Fields::new().append("x-huge", &vec![b'x'; bytes as usize]).map_err(why)
    }

    fn look_around() -> Surroundings {
        Surroundings {
            environment: env::vars().collect(),
            config: wasi::config::store::get_all().expect("the store is in memory"),
            arguments: env::args().collect(),
            mounts: preopens::get_directories().into_iter().map(|(_, path)| path).collect(),
            stdin: io::read_to_string(io::stdin()).unwrap_or_else(why),
        }
    }

    fn print_variable(name: String) {
        println!("{name} is {}", env::var(&name).unwrap_or_else(why));
    }

    fn read(path: String) -> Outcome<String> {
        fs::read_to_string(path).map_err(why)
    }

    fn write(path: String, text: String) -> Outcome {
        fs::write(path, text).map_err(why)
    }

    fn open_many(path: String, count: u32) -> Outcome {
        let files: io::Result<Vec<_>> = (0..count).map(|_| fs::File::open(&path)).collect();
        files.map(drop).map_err(why)
    }

    fn tamper(change: Change, path: String, other: Option<String>) -> Outcome {
        files::tamper(change, &path, &other.unwrap_or_default()).map_err(why)
    }

    fn socket(action: SocketUse, address: String) -> Outcome {
        network::socket(action, &address).map_err(why)
    }

    fn fetch(
        url: String,
        method: Option<String>,
        headers: Option<Vec<(String, String)>>,
    ) -> Outcome<Response> {
        let mut body = Vec::new();
        let method = method.as_deref().unwrap_or("GET");
        let headers = headers.unwrap_or_default();
        let (status, location) = network::send(&url, method, &headers, |it| body.extend(it))?;
        Ok(Response { status, location, body: String::from_utf8_lossy(&body).into() })
    }

    fn follow(url: String) -> Outcome<String> {
        let response = Self::fetch(url, None, None)?;
        response.location.map_or(Ok(response.body), Self::follow)
    }

    fn drain(url: String, times: Option<u32>) -> Outcome {
        (0..times.unwrap_or(1)).try_for_each(|_| network::send(&url, "GET", &[], drop).map(drop))
    }

    fn shrug(url: String) -> String {
        let fetched = Self::drain(url, None).is_ok();
        println!("fetched: {fetched}");
        "carried on".into()
    }
}

export!(Unruly);
