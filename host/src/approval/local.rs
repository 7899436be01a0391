//! How a user's commands reach that user's hosts: a loopback port, whose token is in a file that only
//! the user can read. What is held stays in memory, and goes with its host.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum_serde::Sonic as Json;
use belljar_telemetry::folders;
use http::StatusCode;
use http::header::AUTHORIZATION;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;
use tokio::net::TcpListener;

use super::Approvals;
use crate::caller::Caller;

const VERSION: u32 = 1;

/// What a host writes of itself.
#[derive(Serialize, Deserialize)]
pub(super) struct Address {
    version: u32,
    pub url: String,
    pub token: String,
    pub folder: PathBuf,
}

pub(super) struct LocalPort {
    file: PathBuf,
    /// Locked for as long as the host lives.
    _lock: std::fs::File,
}

fn hosts_folder() -> Result<PathBuf> {
    folders::private(folders::state()?.join("hosts"))
}

impl LocalPort {
    pub async fn open(approvals: &Arc<Approvals>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = Address {
            version: VERSION,
            url: format!("http://{}", listener.local_addr()?),
            token: hex::encode(rand::random::<[u8; 16]>()),
            folder: approvals.folder.canonicalize()?,
        };
        let folder = hosts_folder()?;
        let mut draft = NamedTempFile::new_in(&folder)?;
        draft.as_file().lock()?;
        draft.write_all(&serde_json::to_vec(&address)?)?;
        let file = folder.join(format!("{:016x}.json", rand::random::<u64>()));
        let _lock = draft.persist(&file)?;

        let (approvals, expected) = (approvals.clone(), format!("Bearer {}", address.token));
        let answer = async move |request: Request| {
            let given = request.headers().get(AUTHORIZATION);
            if !given.is_some_and(|it| it.as_bytes().ct_eq(expected.as_bytes()).into()) {
                return StatusCode::UNAUTHORIZED.into_response();
            }
            let (status, body) =
                approvals.answer(request.method(), request.uri().path(), &Caller::operator());
            (status, Json(body)).into_response()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Ok(Self { file, _lock })
    }

    pub fn close(&self) {
        std::fs::remove_file(&self.file).ok();
    }
}

/// The hosts that are alive. A killed one's file is removed, so that its port is never tried.
pub(super) fn addresses() -> Result<Vec<Address>> {
    let mut found = Vec::new();
    for entry in hosts_folder()?.read_dir()? {
        let path = entry?.path();
        let is_address = path.extension().is_some_and(|it| it == "json");
        let Some(file) = is_address.then(|| std::fs::File::open(&path).ok()).flatten() else {
            continue;
        };
        if file.try_lock_shared().is_ok() {
            std::fs::remove_file(&path).ok();
            continue;
        }
        found.extend(
            serde_json::from_reader(file).ok().filter(|it: &Address| it.version == VERSION),
        );
    }
    Ok(found)
}
