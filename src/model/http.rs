//! The HTTP client: the system's certificates, and proxies from the environment.

use std::time::Duration;

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

/// `patience` bounds the wait for a reply's head, and again for its body.
pub fn agent(url: &str, patience: Duration) -> Agent {
    // Fails only if it has been done already.
    #[allow(deprecated, reason = "rustls prefers aws-lc, which adds minutes to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut config = Agent::config_builder()
        .user_agent(concat!("aprt/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .http_status_as_error(false)
        .timeout_resolve(Some(Duration::from_secs(10)))
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_recv_response(Some(patience))
        .timeout_recv_body(Some(patience));
    if is_loopback(url) {
        config = config.proxy(None);
    }
    config.build().into()
}

/// With the port, and without any user name or password.
pub fn host(url: &str) -> &str {
    let authority =
        url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}

pub fn is_loopback(url: &str) -> bool {
    let Ok(uri) = url.parse::<ureq::http::Uri>() else { return false };
    let name = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for url in ["http://localhost:8080", "http://127.0.0.2/v1", "http://[::1]:1"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in ["http://localhost.example", "http://127.0.0.1@gpu.example", "https://gpu.example/localhost"] {
            assert!(!is_loopback(url), "{url}");
        }
        assert_eq!(host("https://me:secret@gpu.example:8/v1?key=1"), "gpu.example:8");
    }
}
