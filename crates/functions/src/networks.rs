//! Arithmetic on IP address ranges.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;
use terrane_eval::{Call, CallError};
use terrane_value::Type;

use crate::Library;
use crate::arguments::{Arguments, CallResult, function, number, string, string_list};

pub fn define(library: &mut Library) {
    library.add(
        "cidrhost",
        "Gives the address of a numbered host in a network. Negative numbers count from the end.",
        function([string("prefix"), number("hostnum")], Type::String, cidrhost),
    );
    library.add(
        "cidrnetmask",
        "Gives the mask of an IPv4 network.",
        function([string("prefix")], Type::String, cidrnetmask),
    );
    library.add(
        "cidrsubnet",
        "Gives a numbered subnet of a network, with a prefix that is longer by some bits.",
        function([string("prefix"), number("newbits"), number("netnum")], Type::String, cidrsubnet),
    );
    library.add(
        "cidrsubnets",
        "Lays out consecutive subnets of the given sizes in a network.",
        function([string("prefix")], Type::list(Type::String), cidrsubnets).variadic(number("newbits")),
    );
    library.add(
        "cidrcontains",
        "Tells whether a network holds an address or another network.",
        function([string("containing_prefix"), string("contained_ip_or_prefix")], Type::Bool, cidrcontains),
    );
}

/// The addresses that share their first `length` bits with `first`. A whole address has `width` bits.
#[derive(Clone, Copy)]
struct Network {
    first: u128,
    length: u32,
    width: u32,
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// Leading zeros are allowed, and do not mean octal.
fn parse_digits<T: TryFrom<u32>>(digits: &str, radix: u32) -> Option<T> {
    if digits.starts_with('+') {
        return None;
    }
    u32::from_str_radix(digits, radix).ok()?.try_into().ok()
}

fn parse_ipv4(text: &str) -> Option<Ipv4Addr> {
    let octets: Vec<u8> = text.split('.').map(|octet| parse_digits(octet, 10)).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(octets).ok().map(Ipv4Addr::from)
}

fn parse_ipv6(text: &str) -> Option<Ipv6Addr> {
    let groups = text.split(':').map(|group| match group {
        "" => Some(String::new()),
        _ if group.contains('.') => parse_ipv4(group).map(|address| address.to_string()),
        _ => parse_digits::<u16>(group, 16).map(|group| format!("{group:x}")),
    });
    groups.collect::<Option<Vec<_>>>()?.join(":").parse().ok()
}

impl Network {
    /// The network of one address.
    fn of_address(text: &str) -> Option<Self> {
        let (first, width) = match parse_ipv4(text) {
            Some(address) => (address.to_bits().into(), 32),
            None => (parse_ipv6(text)?.to_bits(), 128),
        };
        Some(Self { first, length: width, width })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let Self { first, width, .. } = Self::of_address(address)?;
        let length = parse_digits(length, 10).filter(|length| *length <= width)?;
        Some(Self { first: first & !low_bits(width - length), length, width })
    }

    fn host_mask(self) -> u128 {
        low_bits(self.width - self.length)
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    fn address(self, bits: u128) -> String {
        match u32::try_from(bits) {
            Ok(bits) if self.width == 32 => Ipv4Addr::from_bits(bits).to_string(),
            _ => Ipv6Addr::from_bits(bits).to_canonical().to_string(),
        }
    }

    /// The first subnet whose prefix is longer by the argument at `position`.
    fn extended(self, call: &Call, position: usize) -> CallResult<Self> {
        let length = call.integer(position)?.saturating_add(self.length.into());
        let length = u32::try_from(length).ok().filter(|length| *length <= self.width).ok_or_else(|| {
            CallError::argument(
                position,
                format!("it makes a prefix of {length} bits, but an address has {}", self.width),
            )
        })?;
        Ok(Self { length, ..self })
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address(self.first);
        // IPv4 inside IPv6 is written as plain IPv4.
        let is_mapped = self.width == 128 && !address.contains(':');
        write!(f, "{address}/{}", if is_mapped { self.length.saturating_sub(96) } else { self.length })
    }
}

fn network(call: &Call, position: usize) -> CallResult<Network> {
    Network::parse(call.text(position))
        .ok_or_else(|| CallError::argument(position, "a network in CIDR notation is required, such as \"10.0.0.0/16\""))
}

fn whole_number(call: &Call, position: usize) -> CallResult<IBig> {
    let number = call.number(position);
    match number.truncate() {
        Some(whole) if number.is_integer() => Ok(whole),
        _ => Err(CallError::argument(position, "a whole number is required")),
    }
}

fn cidrhost(call: &Call) -> CallResult {
    let (network, host) = (network(call, 0)?, whole_number(call, 1)?);
    let offset = if host < IBig::ZERO { &host + network.host_mask() + 1u8 } else { host.clone() };
    let offset = u128::try_from(offset).ok().filter(|offset| *offset <= network.host_mask());
    let no_room = || CallError::argument(1, format!("a /{} network has no host numbered {host}", network.length));
    Ok(network.address(network.first | offset.ok_or_else(no_room)?).into())
}

fn cidrnetmask(call: &Call) -> CallResult {
    match network(call, 0)? {
        network if network.width == 32 => Ok(network.address(low_bits(32) & !network.host_mask()).into()),
        _ => Err(CallError::argument(0, "only IPv4 networks have masks")),
    }
}

fn cidrsubnet(call: &Call) -> CallResult {
    let (parent, number) = (network(call, 0)?, whole_number(call, 2)?);
    let subnet = parent.extended(call, 1)?;
    let no_room = || CallError::argument(2, format!("{parent} has no /{} subnet numbered {number}", subnet.length));
    if subnet
        .length
        .checked_sub(parent.length)
        .is_some_and(|new_bits| (&number).unsigned_abs() > low_bits(new_bits).into())
    {
        return Err(no_room());
    }
    // Negative arguments give nonsense, but Terraform accepts them, and modules compute such subnets without using them.
    let bits = (IBig::from(parent.first) | (&number << (subnet.width - subnet.length) as usize)).unsigned_abs();
    let first = u128::try_from(bits).ok().filter(|first| *first <= low_bits(parent.width)).ok_or_else(no_room)?;
    Ok(Network { first, ..subnet }.to_string().into())
}

fn cidrsubnets(call: &Call) -> CallResult {
    let parent = network(call, 0)?;
    // Each subnet starts after the last address taken. Like Terraform, this has no answer for a network at zero.
    let mut taken = parent.first.checked_sub(1);
    let mut subnets = Vec::new();
    for position in 1..call.arguments.len() {
        if !(1..=parent.width.into()).contains(&call.integer(position)?) {
            return Err(CallError::argument(
                position,
                format!("a prefix can be extended by 1 to {} bits", parent.width),
            ));
        }
        let size = parent.extended(call, position)?;
        let first =
            taken.and_then(|taken| (taken | size.host_mask()).checked_add(1)).filter(|first| *first <= parent.last());
        let no_room =
            || CallError::argument(position, format!("{parent} has no room left for a /{} subnet", size.length));
        let subnet = Network { first: first.ok_or_else(no_room)?, ..size };
        taken = Some(subnet.last());
        subnets.push(subnet.to_string());
    }
    Ok(string_list(subnets))
}

fn cidrcontains(call: &Call) -> CallResult {
    let outer = network(call, 0)?;
    let inner = Network::of_address(call.text(1)).map_or_else(|| network(call, 1), Ok)?;
    if outer.width != inner.width {
        return Err(CallError::general("one argument is IPv4 and the other is IPv6"));
    }
    Ok((outer.first <= inner.first && inner.last() <= outer.last()).into())
}
