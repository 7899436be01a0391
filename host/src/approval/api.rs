//! `GET /approvals`, and `POST /approvals/ID/approve` or `decline`.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Approvals, Undecided};
use crate::caller::Caller;
use crate::recorder::Decision;

pub const PATH: &str = "/approvals";

impl Approvals {
    /// Answers a request under [`PATH`] from a caller that has been authenticated.
    pub fn answer(&self, method: &Method, path: &str, caller: &Caller) -> (StatusCode, Value) {
        let refuse = |status, why: &str| (status, json!({"error": why}));
        if !caller.is_approver {
            let why = "this caller is no approver; give it `approver = true` in belljar.toml";
            return refuse(StatusCode::FORBIDDEN, why);
        }
        let steps: Vec<_> = path.split('/').skip(2).collect();
        let (id, decision) = match (method, &steps[..]) {
            (&Method::GET, []) => return (StatusCode::OK, json!(self.list(caller))),
            (&Method::POST, [id, "approve"]) => (id, Decision::Approved),
            (&Method::POST, [id, "decline"]) => (id, Decision::Declined),
            _ => {
                let why = "expected GET /approvals, or POST /approvals/ID/approve or /decline";
                return refuse(StatusCode::BAD_REQUEST, why);
            }
        };
        match self.decide(id, decision, caller) {
            Ok(write) => (StatusCode::OK, json!(write)),
            Err(why @ Undecided::Unknown) => refuse(StatusCode::NOT_FOUND, &why.to_string()),
            Err(why @ Undecided::OwnCall) => refuse(StatusCode::FORBIDDEN, &why.to_string()),
        }
    }
}
