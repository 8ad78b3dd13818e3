//! Resolves the words of `allow` and `sees` to identities.

use crate::suite::declaration::{Identities, Identity};
use crate::suite::file::Text;
use crate::suite::scalars::{declared, name};
use crate::syntax::{ConfigError, ConfigResult, Spanned};
use crate::text::Name;

const WORDS: [&str; 7] = ["owner", "tenant", "tenant:ROLE", "role:ROLE", "identity:NAME", "authenticated", "anyone"];

/// For each identity, in the order declared, whether any of the words names it.
pub fn named_identities(words: &[Text], owner: Option<&Name>, identities: &Identities) -> ConfigResult<Vec<bool>> {
    let mut named = vec![false; identities.len()];
    for word in words {
        let filter = IdentityFilter::parse(word, owner, identities)?;
        for (is_named, (name, identity)) in named.iter_mut().zip(identities) {
            *is_named |= filter.matches(name, identity) && !identity.revoked;
        }
    }
    Ok(named)
}

pub fn needs_no_credentials(words: &[Text]) -> bool {
    words.iter().any(|word| word.trim().eq_ignore_ascii_case("anyone"))
}

/// The conditions that one word puts on an identity.
#[derive(Default)]
struct IdentityFilter<'t> {
    identity: Option<&'t Name>,
    tenant: Option<&'t Name>,
    role: Option<Name>,
    needs_credentials: bool,
}

impl<'t> IdentityFilter<'t> {
    fn parse(word: &Text, owner: Option<&'t Name>, identities: &'t Identities) -> ConfigResult<Self> {
        let owner = || {
            owner.ok_or_else(|| {
                ConfigError::new(
                    word.at,
                    "a resource with no `objects` has no owner and no tenant",
                    "use `role:ROLE`, or add `objects`",
                )
            })
        };
        let tenant = || {
            let owner = owner()?;
            let tenant = identities[owner].tenant.as_ref();
            tenant.map(Some).ok_or_else(|| {
                ConfigError::new(
                    word.at,
                    format!("the owner `{owner}` has no tenant"),
                    format!("add `tenant` to the identity `{owner}`"),
                )
            })
        };
        let role = |written: &str| {
            let role = name(&Spanned::new(word.at, written), "the role")?;
            let roles = identities.values().flat_map(|identity| &identity.roles).map(|role| &**role);
            if roles.clone().any(|known| *known == *role) {
                Ok(Some(role))
            } else if roles.clone().next().is_none() {
                Err(ConfigError::new(word.at, "unknown role: no identity has one", "add `roles` to those that have it"))
            } else {
                Err(ConfigError::unknown(word.at, "role", written, roles))
            }
        };
        let (kind, argument) =
            word.split_once(':').map_or((word.as_str(), None), |(kind, argument)| (kind, Some(argument)));
        let anyone = Self::default();
        Ok(match (kind.trim().to_lowercase().as_str(), argument) {
            ("owner", None) => Self { identity: Some(owner()?), ..anyone },
            ("tenant", None) => Self { tenant: tenant()?, ..anyone },
            ("tenant", Some(written)) => Self { tenant: tenant()?, role: role(written)?, ..anyone },
            ("role", Some(written)) => Self { role: role(written)?, ..anyone },
            ("identity", Some(written)) => {
                Self { identity: Some(declared(&Spanned::new(word.at, written), "identity", identities)?.0), ..anyone }
            }
            ("authenticated", None) => Self { needs_credentials: true, ..anyone },
            ("anyone", None) => anyone,
            _ => {
                let unknown = ConfigError::unknown(word.at, "word", word, WORDS.into_iter());
                return Err(ConfigError { remedy: format!("use one of: {}", WORDS.join(", ")), ..unknown });
            }
        })
    }

    fn matches(&self, name: &Name, identity: &Identity) -> bool {
        self.identity.is_none_or(|wanted| wanted == name)
            && self.tenant.is_none_or(|wanted| identity.tenant.as_ref() == Some(wanted))
            && self.role.as_ref().is_none_or(|wanted| identity.roles.contains(wanted))
            && (!self.needs_credentials || identity.has_credentials())
    }
}
