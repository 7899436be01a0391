//! A pretend OAuth authorization server.

use anyhow::Result;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde_json::json;

use crate::mock::{KEYS, Mock};

pub struct Issued {
    /// The `belljar.toml` that accepts the token.
    pub settings: String,
    pub token: String,
}

/// Publishes a new key at `mock`, and signs a token with it: RS256, as most issuers do.
pub fn issue(mock: &Mock) -> Result<Issued> {
    let key = KeyPair::generate(KeySize::Rsa2048)?;
    let [n, e] = [key.public_key().modulus(), key.public_key().exponent()]
        .map(|number| BASE64.encode(number.big_endian_without_leading_zero()));
    let public = json!({"kty": "RSA", "use": "sig", "alg": "RS256", "kid": "1", "n": n, "e": e});
    mock.keys.get_or_init(|| json!({"keys": [public]}).to_string());

    let (issuer, audience, keys) = (mock.url("/issuer"), mock.url("/mcp"), mock.url(KEYS));
    let expiry = std::time::UNIX_EPOCH.elapsed()?.as_secs() + 24 * 3600;
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": "1"});
    let claims = json!({"iss": issuer, "aud": audience, "sub": "bench", "exp": expiry});
    let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)?;

    Ok(Issued {
        settings: format!(
            "[oauth]\nissuer = '{issuer}'\naudience = '{audience}'\njwks_url = '{keys}'\n"
        ),
        token: format!("{signed}.{}", BASE64.encode(signature)),
    })
}
