//! Checks that the provider made a JWT, for this server and for now.

use std::fmt::Display;

use axum::http::StatusCode;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::{AlgorithmFamily, Validation};

use super::claims::Claims;
use super::issuer::Issuer;
use crate::http_error::HttpError;
use crate::tokens::now;

/// How far the provider's clock may be ahead of ours.
const SKEW_SECONDS: u64 = 60;

/// What a JWT says. Anyone can have written it.
pub(super) fn unverified(jwt: &[u8]) -> Option<Claims> {
    insecure_decode_claims(jwt).ok()
}

pub(super) async fn verify(
    jwt: &[u8],
    issuer: &Issuer,
    audiences: &[String],
) -> Result<Claims, HttpError> {
    let header = jsonwebtoken::decode_header(jwt).ok();
    let header = header.filter(|it| it.alg.family() != AlgorithmFamily::Hmac);
    let (header, claimed) = (header.zip(unverified(jwt)))
        .ok_or_else(|| refused("it is not signed with a public-key algorithm that is known"))?;
    // These need no key, so they hold while the provider is down, and never have it asked.
    if claimed.text("iss") != Some(&issuer.name) {
        return Err(refused("its `iss` is not this server's issuer"));
    }
    if !is_for(&claimed, audiences) {
        return Err(refused("its `aud` is not this server's audience"));
    }
    if claimed.expires() <= now() {
        return Err(refused("it has expired, or has no `exp`"));
    }
    if claimed.get("cnf").is_some() {
        return Err(refused("it is bound to a key, so it is no bearer token"));
    }
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["iss", "aud", "exp"]);
    validation.set_issuer(&[&issuer.name]);
    validation.set_audience(audiences);
    (validation.validate_nbf, validation.leeway) = (true, SKEW_SECONDS);
    for key in issuer.keys_for(&header).await? {
        match jsonwebtoken::decode(jwt, &key, &validation).map_err(Error::into_kind) {
            Ok(verified) => return Ok(verified.claims),
            Err(ErrorKind::InvalidSignature) => {}
            Err(ErrorKind::ImmatureSignature) => return Err(refused("it is not valid yet")),
            Err(_) => return Err(refused("it is malformed")),
        }
    }
    Err(refused("no key of the issuer has signed it"))
}

pub(super) fn is_for(claims: &Claims, audiences: &[String]) -> bool {
    let named = claims.texts("aud");
    audiences.iter().any(|it| named.contains(&it.as_str()))
}

pub(super) fn refused(why: impl Display) -> HttpError {
    HttpError::new(
        StatusCode::UNAUTHORIZED,
        format_args!("the JWT is refused: {why}"),
    )
}
