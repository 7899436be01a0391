//! Checking the signatures that cosign makes with a key pair. No transparency log is consulted.

use std::path::Path;

use anyhow::{Context, Result};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::download;

const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Tells `cosign sign` from `cosign attest`, which may say anything, even "this is unsafe".
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

pub struct PublicKey(ParsedPublicKey);

impl PublicKey {
    pub fn read(path: &Path) -> Result<Self> {
        let pem = download::file(path, download::SMALL)
            .with_context(|| format!("cannot read the key {}", path.display()))?;
        Self::from_pem(&String::from_utf8_lossy(&pem)).with_context(|| {
            format!(
                "{} is not an ECDSA P-256 public key; give the `cosign.pub` that \
                 `cosign generate-key-pair` wrote",
                path.display()
            )
        })
    }

    fn from_pem(pem: &str) -> Option<Self> {
        let (_, rest) = pem.split_once("-----BEGIN PUBLIC KEY-----")?;
        let (body, _) = rest.split_once("-----END PUBLIC KEY-----")?;
        let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?;
        ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, der).ok().map(Self)
    }

    /// `cosign sign-blob`: `proof` is a bundle of either format, or a bare signature.
    pub fn signed_blob(&self, blob: &[u8], proof: &[u8]) -> bool {
        let bundle = json(proof);
        let signature = bundle["messageSignature"]["signature"]
            .as_str()
            .or(bundle["base64Signature"].as_str())
            .or(str::from_utf8(proof).ok());
        signature.is_some_and(|signature| self.signed(blob, signature))
    }

    /// `cosign sign` since version 3: a bundle holds a statement that names the OCI manifest.
    pub fn signed_statement(&self, manifest_digest: &str, bundle: &[u8]) -> bool {
        let envelope = &json(bundle)["dsseEnvelope"];
        let Ok(payload) = BASE64_STANDARD.decode(text(&envelope["payload"])) else { return false };
        let header = format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len());
        let message = [header.as_bytes(), &payload].concat();
        let statement = json(&payload);
        items(&envelope["signatures"]).any(|entry| self.signed(&message, text(&entry["sig"])))
            && statement["predicateType"] == SIGN_PREDICATE
            && items(&statement["subject"]).any(|subject| {
                manifest_digest == format!("sha256:{}", text(&subject["digest"]["sha256"]))
            })
    }

    /// `cosign sign` before version 3: a "simple signing" payload names the OCI manifest.
    pub fn signed_payload(&self, manifest_digest: &str, payload: &[u8], signature: &str) -> bool {
        self.signed(payload, signature)
            && json(payload)["critical"]["image"]["docker-manifest-digest"] == manifest_digest
    }

    fn signed(&self, message: &[u8], signature: &str) -> bool {
        let signature = BASE64_STANDARD.decode(signature.trim());
        signature.is_ok_and(|signature| self.0.verify_sig(message, &signature).is_ok())
    }
}

// What is malformed reads as empty, and so proves nothing.

fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
