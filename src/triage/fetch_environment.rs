//! The variables that the recipe's `fetch` gets: where the system's certificates are, and those of the maintainer's own
//! that `fetch_variables` names.

use std::path::Path;

use crate::suite::{credential, is_variable_name};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

const CERTIFICATE_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
/// Node and pip bring certificates of their own, which lack the authority of a company's mirror or proxy.
const CERTIFICATE_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO"];

/// A variable that is not set is left out, so that one recipe serves machines with and without a mirror.
pub fn read(names: &[Spanned<String>]) -> ConfigResult<Vec<(String, String)>> {
    let bundle = CERTIFICATE_BUNDLES.into_iter().find(|bundle| Path::new(bundle).is_file());
    let of_the_system = CERTIFICATE_VARIABLES.iter().filter_map(|name| Some((name.to_string(), bundle?.to_owned())));
    let mut environment: Vec<_> = of_the_system.collect();
    for written in names {
        let name = written.trim();
        if !is_variable_name(name) {
            let remedy = "write only the name, such as HTTPS_PROXY, and set the value in your environment";
            return Err(ConfigError::new(written.at, "this is not the name of a variable", remedy));
        }
        let Ok(value) = std::env::var(name) else { continue };
        if holds_a_credential(name, &value) {
            return Err(ConfigError::new(
                written.at,
                format!("{name} holds a credential, and a report's steps can read whatever `fetch` stores"),
                "use an address that needs none, such as a local proxy that adds it",
            ));
        }
        environment.push((name.to_owned(), value));
    }
    Ok(environment)
}

/// An address can hold one before its host or in its query.
fn holds_a_credential(name: &str, value: &str) -> bool {
    credential::is_credential_like(name) || value.contains(['@', '?'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_address_is_passed_on_and_a_credential_is_not() {
        for (name, value, expected) in [
            ("HTTPS_PROXY", "http://proxy.example.org:3128", false),
            ("NO_PROXY", "localhost,.example.org", false),
            ("npm_config_registry", "https://example.org/npm/", false),
            ("HTTPS_PROXY", "ann:secret@proxy.example.org:3128", true),
            ("PIP_INDEX_URL", "https://example.org/simple?key=1", true),
            ("NPM_TOKEN", "1234", true),
            ("npm_config__auth", "1234", true),
            ("UV_INDEX_PASSWORD", "1234", true),
        ] {
            assert_eq!(holds_a_credential(name, value), expected, "{name}");
        }
    }
}
