//! Which certificates the target may present (the system's, and those in `ca_file`), and which an identity presents.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::suite::{ClientCert, Suite, Template, Values};
use crate::text::Name;

pub struct Trust {
    provider: Arc<CryptoProvider>,
    /// `None` when nothing is reached over https.
    verifier: Option<Arc<SystemOrSelfSigned>>,
}

impl Trust {
    pub fn of(suite: &Suite, uses_https: bool) -> Result<Self> {
        let ca_file = suite.declaration.target.ca_file.as_ref().filter(|_| uses_https);
        let extra_roots = ca_file.map(|file| certificates(file, "`target.ca_file`", &suite.values)).transpose()?;
        Self::new(extra_roots.unwrap_or_default(), uses_https)
    }

    /// Loads the system's roots only for https, because that takes time and fails on a machine that has none.
    pub fn new(extra_roots: Vec<CertificateDer<'static>>, uses_https: bool) -> Result<Self> {
        #[allow(deprecated, reason = "the alternative adds post-quantum key exchange, and minutes to every build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        if !uses_https {
            return Ok(Self { provider, verifier: None });
        }
        let system = Verifier::new_with_extra_roots(extra_roots.clone(), provider.clone()).map_err(|error| {
            Error::new(
                format!("cannot load the certificates to trust: {error}"),
                "point `target.ca_file` at a PEM certificate, or install the system's CA certificates",
            )
        })?;
        Ok(Self { provider, verifier: Some(Arc::new(SystemOrSelfSigned { system, extra_roots })) })
    }

    pub fn config(&self, holder: Option<(&Name, &ClientCert)>, values: &Values) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions();
        let builder = builder.expect("ring supports the default versions");
        let builder = match (&self.verifier, holder) {
            (Some(verifier), _) => builder.dangerous().with_custom_certificate_verifier(verifier.clone()),
            (None, None) => builder.with_root_certificates(RootCertStore::empty()),
            (None, Some((name, _))) => {
                return Err(Error::new(
                    format!("`{name}` has a `client_cert`, but no URL is https"),
                    "use an https:// base URL",
                ));
            }
        };
        let mut config = match holder {
            None => builder.with_no_client_auth(),
            Some((name, pair)) => {
                let unusable = || {
                    Error::new(
                        format!("the `key_file` of `{name}` holds no PEM private key that fits its certificate"),
                        "name the certificate's own key, without a passphrase",
                    )
                };
                let chain = certificates(&pair.cert_file, &format!("the `cert_file` of `{name}`"), values)?;
                let key =
                    pem(&pair.key_file, values).and_then(|pem| PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok());
                builder.with_client_auth_cert(chain, key.ok_or_else(unusable)?).map_err(|_| unusable())?
            }
        };
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

fn pem(file: &Template, values: &Values) -> Option<String> {
    fs::read_file(values.fill(file).expose().as_ref(), 4 * MIB).ok()
}

fn certificates(file: &Template, what: &str, values: &Values) -> Result<Vec<CertificateDer<'static>>> {
    let found = pem(file, values).and_then(|pem| {
        CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<std::result::Result<Vec<_>, _>>().ok()
    });
    found.filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::new(
            format!("{what} ({}) holds no readable PEM certificate", file.as_written()),
            "it must have a -----BEGIN CERTIFICATE----- block; convert DER with `openssl x509 -inform der`",
        )
    })
}

/// `openssl req -x509` marks its self-signed certificate as an authority, which webpki rejects from a server. This
/// verifier accepts such a certificate when it is, byte for byte, one of those in `ca_file`.
#[derive(Debug)]
struct SystemOrSelfSigned {
    system: Verifier,
    extra_roots: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for SystemOrSelfSigned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        match self.system.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // webpki checks the dates before it raises this error, so an expired certificate is still rejected.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(error)))
                if format!("{error:?}").contains("CaUsedAsEndEntity") && self.extra_roots.contains(presented) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}
