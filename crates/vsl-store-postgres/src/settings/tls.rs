//! Whether to encrypt, and whom to trust. Whenever there is TLS, the certificate and the host's
//! name are verified.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::ring;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::UrlError;

pub(super) fn configure(
    config: &mut Config,
    mode: Option<&str>,
    root_file: Option<&str>,
) -> Result<MakeRustlsConnect, UrlError> {
    let mode = match mode {
        None if root_file.is_none() && is_local(config) => SslMode::Disable,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some("prefer") => SslMode::Prefer,
        Some("disable") => SslMode::Disable,
        Some(_) => {
            return Err(UrlError::new(
                "`sslmode` must be disable, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    config.ssl_mode(mode);

    let mut roots = RootCertStore::empty();
    if mode != SslMode::Disable {
        roots.add_parsable_certificates(match root_file {
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(file) => certificates_in(file)?,
        });
    }
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is the workspace's one provider"
    )]
    let provider = ring::default_provider();
    let mut tls = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| UrlError::new(error.to_string()))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // PostgreSQL resumes no sessions, and a fork could find their cache locked.
    tls.resumption = Resumption::disabled();
    tls.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(tls))
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn certificates_in(file: &str) -> Result<Vec<CertificateDer<'static>>, UrlError> {
    let unusable = |why: &str| UrlError::new(format!("cannot read `sslrootcert` {file:?}: {why}"));
    let certificates: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(&error.to_string()))?;
    if certificates.is_empty() {
        return Err(unusable("it holds no PEM certificate"));
    }
    Ok(certificates)
}
