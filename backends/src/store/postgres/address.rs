//! Reading a `postgres://` URL. No message quotes it, because it may hold a password.

use std::{net::IpAddr, path::Path, sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{super::refused, cause};
use crate::Result;

/// How long a server may be silent before it counts as lost.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// How long it may take to reach one of the hosts and log in.
    pub patience: Duration,
}

impl Address {
    pub fn parse(url: &str, folder: &Path) -> Result<Self> {
        let host = url.find('@').unwrap_or_default();
        let is_in_an_option = url[..host].split_once('?').is_some_and(|(_, it)| it.contains('='));
        // The rest of the password would be taken for the host or the database, which messages name.
        if url.matches('@').count() > 1 || is_in_an_option || !url.contains("://") {
            return Err(refused(
                "give the URL as postgres://USER:PASSWORD@HOST/DATABASE, with %40 for any other @, and %3F for a ? in the password",
            ));
        }
        let (start, query) = url.split_at(url[host..].find('?').map_or(url.len(), |at| host + at));
        // The library knows neither `sslrootcert` nor the modes that verify.
        let (mut mode, mut authority, mut others) = (None, None, Vec::new());
        for pair in query.trim_start_matches('?').split_terminator('&') {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", "system")) => authority = None,
                Some(("sslrootcert", file)) => {
                    authority = Some(folder.join(&*percent_decode_str(file).decode_utf8_lossy()))
                }
                _ => others.push(pair),
            }
        }
        let parsed = format!("{start}?{}", others.join("&")).parse();
        let mut config: Config = parsed.map_err(|error| match query.contains("password=") {
            // The option that the cause names may be the rest of the password.
            true => refused("the store's URL is not valid; write %26 for a & in the password"),
            false => refused(format!("the store's URL is not valid: {}", cause(&error))),
        })?;
        let has_tls = match mode {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => authority.is_some() || !is_local(&config),
            Some(_) => return Err(refused("the store's `sslmode` must be disable or verify-full")),
        };
        config.ssl_mode(if has_tls { SslMode::Require } else { SslMode::Disable });
        let for_each_host = *config.get_connect_timeout().unwrap_or(&PATIENCE);
        config.connect_timeout(for_each_host);
        config.tcp_user_timeout(*config.get_tcp_user_timeout().unwrap_or(&PATIENCE));
        config.keepalives_idle(config.get_keepalives_idle().min(PATIENCE));
        let roots = if has_tls { roots(authority.as_deref())? } else { RootCertStore::empty() };
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but its successor takes minutes to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| refused(error.to_string()))?;
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        let hosts = config.get_hosts().len().max(config.get_hostaddrs().len()).max(1);
        Ok(Self { config, tls, patience: for_each_host.saturating_mul(hosts as u32) })
    }
}

/// Whether nothing that is sent leaves this machine.
fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// The certificates in the file `authority`, or else the system's.
fn roots(authority: Option<&Path>) -> Result<RootCertStore> {
    let loaded = match authority {
        Some(file) => rustls_native_certs::load_certs_from_paths(Some(file), None),
        None => rustls_native_certs::load_native_certs(),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(loaded.certs);
    if roots.is_empty() {
        let cause = loaded.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        return Err(refused(format!(
            "there is no certificate to check the store's against{cause}; name a PEM file with `sslrootcert`"
        )));
    }
    Ok(roots)
}
