//! Keeping requests away from addresses that are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::pattern::host;

/// IANA's special-purpose ranges, and the ones that tunnel to an IPv4 address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
        192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
        203.0.113.0/24 224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";
    ranges.split(' ').map(|range| range.parse().expect("the ranges are valid")).collect()
});

fn is_public(address: IpAddr) -> bool {
    let address = match address {
        // NAT64 carries an IPv4 address in its last 32 bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other.to_canonical(),
    };
    !NOT_PUBLIC.iter().any(|range| range.contains(&address))
}

/// With the addresses outside those ranges at which AWS and Alibaba Cloud serve metadata.
pub(super) fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets() == [100, 100, 100, 200],
        IpAddr::V6(v6) => match v6.segments() {
            [0x64, 0xff9b, ..] => is_link_local(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
            [0xfd00, 0xec2, ..] => true,
            _ => v6.is_unicast_link_local(),
        },
    }
}

/// The address that a URL gives without a lookup.
fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => (host(url).rsplit('.').next() == Some("localhost"))
            .then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

pub(super) fn is_plainly_private(url: &Url) -> bool {
    literal(url).is_some_and(|address| !is_public(address))
}

pub(super) fn is_plainly_loopback(url: &Url) -> bool {
    literal(url).is_some_and(|address| address.is_loopback())
}

#[derive(Debug, thiserror::Error)]
pub(super) enum LookupError {
    #[error("the name has no public address")]
    NotPublic,
    #[error("the name has a link-local address, and no public one")]
    LinkLocal,
    #[error(transparent)]
    Failed(#[from] std::io::Error),
}

/// Resolves once, and the connection goes to an address that it returned.
pub(super) struct Resolver {
    pub public_only: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let public_only = self.public_only;
        Box::pin(async move {
            let found =
                tokio::net::lookup_host((name.as_str(), 0)).await.map_err(LookupError::from)?;
            let (allowed, refused): (Vec<SocketAddr>, Vec<_>) =
                found.partition(|it| !public_only || is_public(it.ip()));
            if allowed.is_empty() {
                let link_local = refused.iter().any(|it| is_link_local(it.ip()));
                return Err(if link_local {
                    LookupError::LinkLocal
                } else {
                    LookupError::NotPublic
                }
                .into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_ranges_are_not_public_in_any_spelling() {
        let public = |address: &str| is_public(address.parse().unwrap());
        for address in ["1.1.1.1", "2606:4700::1", "::ffff:1.1.1.1", "64:ff9b::101:101"] {
            assert!(public(address), "{address}");
        }
        let private = "0.0.0.0 10.1.2.3 169.254.1.1 100.100.0.1 255.255.255.255 :: ::1 fd00::1 \
            fe80::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        for address in private.split(' ') {
            assert!(!public(address), "{address}");
        }
    }
}
