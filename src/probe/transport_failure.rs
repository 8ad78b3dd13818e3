//! Says why a request got no answer.

use rustls::CertificateError;

use crate::observation::Reason;

/// The reason for a failure on a connection that was open. TLS 1.3 refuses a client's certificate only at this point.
pub fn lost_connection(error: hyper::Error) -> Reason {
    transport_failure(&error).unwrap_or(Reason::Connection)
}

/// Recognises a TLS or DNS failure. Only a code is returned, because the messages quote the URL and its query.
pub fn transport_failure(error: &(dyn std::error::Error + 'static)) -> Option<Reason> {
    let mut cause = Some(error);
    while let Some(current) = cause {
        match current.downcast_ref() {
            Some(rustls::Error::InvalidCertificate(fault)) => return Some(certificate_fault(fault)),
            Some(_) => return Some(Reason::Tls),
            None => {}
        }
        if current.to_string() == "dns error" {
            return Some(Reason::Dns);
        }
        // An `io::Error` skips the error it wraps when asked for its source.
        cause = match current.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => current.source(),
        };
    }
    None
}

fn certificate_fault(fault: &CertificateError) -> Reason {
    use CertificateError as Fault;
    // rustls passes on some of webpki's errors only as text.
    let is = |name| format!("{fault:?}").contains(name);
    match fault {
        Fault::Expired | Fault::ExpiredContext { .. } | Fault::NotValidYet | Fault::NotValidYetContext { .. } => {
            Reason::CertificateExpired
        }
        Fault::NotValidForNameContext { presented, .. } if presented.is_empty() => Reason::CertificateWithoutNames,
        Fault::NotValidForName | Fault::NotValidForNameContext { .. } => Reason::CertificateForAnotherName,
        Fault::UnknownIssuer | Fault::BadSignature => Reason::CertificateUntrusted,
        Fault::Other(_) if is("CaUsedAsEndEntity") => Reason::CertificateUntrusted,
        // A certificate of version 1, which `openssl x509 -req` writes by default, has no extensions at all.
        Fault::Other(_) if is("UnsupportedCertVersion") => Reason::CertificateWithoutNames,
        _ => Reason::CertificateUnusable,
    }
}
