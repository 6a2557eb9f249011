//! The platform that a package is built for.

use std::fmt;
use std::str::FromStr;

use terrane_os::conventions::{processor_name, system_name};

/// An operating system and a processor, under Go's names: `linux_amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub os: String,
    pub arch: String,
}

impl Platform {
    pub fn current() -> Platform {
        Platform { os: system_name().to_owned(), arch: processor_name().to_owned() }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a platform is a system and a processor, such as linux_amd64 or darwin_arm64")]
pub struct InvalidPlatform;

impl FromStr for Platform {
    type Err = InvalidPlatform;

    fn from_str(text: &str) -> Result<Platform, Self::Err> {
        let is_word = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match text.split_once('_') {
            Some((os, arch)) if is_word(os) && is_word(arch) => Ok(Platform { os: os.into(), arch: arch.into() }),
            _ => Err(InvalidPlatform),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}
