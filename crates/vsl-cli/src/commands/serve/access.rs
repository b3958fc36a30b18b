//! Who may call the server, and how their tokens travel.

use std::net::SocketAddr;
use std::path::PathBuf;

use vsl_front::PageUrl;
use vsl_server::{Error, Oidc, ServerBuilder, Tls, Tokens};

use crate::environment;
use crate::failure::Failure;
use crate::output::{self, Line, style};

const MAKE_TOKENS: &str = "make one for each caller, with `vsl token support --role agent --tokens tokens.toml` \
    and `vsl token dana --role operator --tokens tokens.toml`; then run `vsl serve --tokens tokens.toml`";

#[derive(clap::Args)]
pub(super) struct Access {
    /// The file of tokens, which `vsl token` makes; a change to it takes effect within seconds
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// The file that names an OIDC provider, for signing in to the live page and for JWTs as tokens
    #[arg(long, value_name = "FILE")]
    oidc: Option<PathBuf>,
    /// Do without tokens, on loopback: any program on this machine may approve, and act as any agent
    #[arg(long, conflicts_with_all = ["tokens", "oidc"])]
    no_tokens: bool,
    /// Speak HTTPS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM file of that certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Do without TLS off loopback, as behind a proxy that has it
    #[arg(long, conflicts_with = "tls_cert")]
    plain_http: bool,
}

impl Access {
    /// Refuses what the server would, before the ledger is looked at.
    pub(super) fn check(&self, address: SocketAddr) -> Result<(), Failure> {
        let is_exposed = !is_loopback(address);
        match (self.tokens.as_ref().or(self.oidc.as_ref()), &self.tls_cert) {
            (None, _) if is_exposed => Err(Failure::new(Error::NeedsTokens(address)).help(MAKE_TOKENS)),
            (None, _) if !self.no_tokens => Err(Failure::new(Error::NoTokens).help(format!(
                "{MAKE_TOKENS}. If you trust every program on this machine, give --no-tokens"
            ))),
            (_, None) if is_exposed && !self.plain_http => Err(Failure::new(Error::NeedsTls(address))
                .help("give --tls-cert FILE and --tls-key FILE; behind a proxy that has TLS, give --plain-http")),
            _ => Ok(()),
        }
    }

    pub(super) fn tokens(&self) -> Result<Option<Tokens>, Failure> {
        let tokens = self.tokens.as_ref().map(Tokens::from_file);
        tokens.transpose().map_err(Failure::new)
    }

    pub(super) fn oidc(&self, page: Option<&PageUrl>) -> Result<Option<Oidc>, Failure> {
        let Some(path) = &self.oidc else {
            return Ok(None);
        };
        let oidc = Oidc::from_file(path, page).map_err(Failure::new)?;
        if let Some(variable) = oidc.secret_variable() {
            environment::withhold(variable);
        }
        Ok(Some(oidc))
    }

    pub(super) fn tls(&self) -> Result<Option<Tls>, Failure> {
        let files = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let tls = files.map(|(chain, key)| Tls::from_files(chain, key));
        tls.transpose().map_err(Failure::new)
    }

    /// Tells the server what it may do without, and the operator what that costs.
    pub(super) fn waive(&self, server: ServerBuilder, address: SocketAddr) -> ServerBuilder {
        let (server, warning) = if self.no_tokens {
            (
                server.no_tokens(),
                "there are no tokens, so any program on this machine may approve and read everything",
            )
        } else if self.plain_http && !is_loopback(address) {
            (
                server.plain_http(),
                "tokens will cross the network in clear",
            )
        } else {
            return server;
        };
        output::aside(&Line::styled(style::BAD, "warning: ").then(warning));
        server
    }

    pub(super) fn announce(&self, address: SocketAddr) {
        let scheme = if self.tls_cert.is_some() {
            "https"
        } else {
            "http"
        };
        output::note(format_args!("listening on {scheme}://{address}"));
    }
}

fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}
