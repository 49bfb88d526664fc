//! The HTTP client: the system's certificates, and proxies from the environment.

use std::net::IpAddr;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// `patience` bounds the wait for a reply's head, and again for its body.
pub fn agent(url: &str, patience: Duration) -> Agent {
    // Fails only if it has been done already.
    #[allow(deprecated, reason = "rustls prefers aws-lc, which adds minutes to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Agent::config_builder()
        .user_agent(concat!("aprt/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_resolve(Some(Duration::from_secs(10)))
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_recv_response(Some(patience))
        .timeout_recv_body(Some(patience))
        .proxy(proxy(url, |name| std::env::var(name).ok()))
        .build()
        .into()
}

/// Chosen as curl does. ureq's own choice puts `ALL_PROXY` first and ignores the URL's scheme.
fn proxy(url: &str, environment: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    if is_loopback(url) {
        return None;
    }
    let variable = |kind: &str| {
        let name = format!("{kind}_proxy");
        [&name, &name.to_uppercase()].into_iter().find_map(|name| environment(name).filter(|value| !value.is_empty()))
    };
    let (scheme, _) = url.split_once("://")?;
    let named = [scheme, "all"].into_iter().find_map(|kind| Proxy::new(&variable(kind)?).ok())?;
    // Only the builder takes exceptions.
    let mut proxy = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(user) = named.username() {
        proxy = proxy.username(user);
    }
    if let Some(password) = named.password() {
        proxy = proxy.password(password);
    }
    let exceptions = variable("no").unwrap_or_default();
    let address =
        url.parse::<ureq::http::Uri>().ok().and_then(|uri| uri.host()?.trim_matches(['[', ']']).parse::<IpAddr>().ok());
    let mut ranges = exceptions.split([',', ' ']).filter_map(|entry| entry.parse::<ipnet::IpNet>().ok());
    if ranges.any(|range| address.is_some_and(|address| range.contains(&address))) {
        return None;
    }
    for domain in
        exceptions.split([',', ' ']).map(|entry| entry.trim_start_matches('.')).filter(|name| !name.is_empty())
    {
        proxy = proxy.no_proxy(domain).no_proxy(&format!(".{domain}"));
    }
    proxy.build().ok()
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
    name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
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

    fn chosen(url: &str, variables: &[(&str, &str)]) -> Option<Proxy> {
        proxy(url, |name| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn an_excepted_range_has_no_proxy() {
        let variables = [("http_proxy", "proxy:1"), ("no_proxy", "example.org, 10.0.0.0/8")];
        assert!(
            chosen("http://10.1.2.3:8080", &variables).is_none() && chosen("http://11.1.2.3", &variables).is_some()
        );
    }

    #[test]
    fn the_proxy_of_the_scheme_comes_before_the_one_for_all() {
        let variables = [("ALL_PROXY", "socks5://all:1"), ("https_proxy", ""), ("HTTPS_PROXY", "me:p%40ss@secure:2")];
        let secure = chosen("https://hub.example", &variables).unwrap();
        assert_eq!(
            (secure.host(), secure.port(), secure.username(), secure.password()),
            ("secure", 2, Some("me"), Some("p@ss"))
        );
        assert_eq!(chosen("http://gpu.example", &variables).unwrap().protocol(), ureq::ProxyProtocol::Socks5);
        assert!(chosen("http://gpu.example", &variables[1..]).is_none());
        assert!(chosen("http://localhost:8080", &variables).is_none());
    }

    #[test]
    fn an_exception_covers_its_domain() {
        let proxy =
            chosen("http://gpu.example", &[("http_proxy", "p:1"), ("no_proxy", "a.example, .b.example,")]).unwrap();
        let direct = |host: &str| proxy.is_no_proxy(&format!("http://{host}").parse().unwrap());
        assert!(["a.example", "gpu.a.example", "b.example", "gpu.b.example"].into_iter().all(direct));
        assert!(!direct("ba.example") && !direct("gpu.example"));
    }
}
