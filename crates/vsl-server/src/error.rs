//! Why a server cannot start.

use std::io;
use std::net::SocketAddr;

/// Why a server cannot start. No message quotes a token or a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It was given no [tokens](crate::ServerBuilder::tokens), no [provider](crate::ServerBuilder::oidc) and no
    /// [permission to do without](crate::ServerBuilder::no_tokens).
    #[error(
        "a server needs tokens, or an agent could approve its own requests and act as any other"
    )]
    NoTokens,
    /// Anyone who could reach this address could approve, and read everything.
    #[error("{0} is not a loopback address, and a server without tokens lets anyone do anything")]
    NeedsTokens(SocketAddr),
    /// It was given neither [TLS](crate::ServerBuilder::tls) nor
    /// [permission to do without](crate::ServerBuilder::plain_http).
    #[error(
        "{0} is not a loopback address, and without TLS anyone on the way could read a token or forge an allow"
    )]
    NeedsTls(SocketAddr),
    /// The address cannot be listened on.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// A token or a file of them is not valid.
    #[error("{0}")]
    Tokens(String),
    /// The file that names an identity provider is not valid.
    #[error("{0}")]
    Oidc(String),
    /// The certificate or its key cannot be used.
    #[error("{0}")]
    Tls(String),
}
