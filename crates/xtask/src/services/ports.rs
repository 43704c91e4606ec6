use std::collections::BTreeSet;
use std::iter;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result};

/// Below the kernel's ephemeral ports, one of which any connection could take while a service is still booting.
const CANDIDATES: Range<u16> = 10_000..32_000;

static HANDED_OUT: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

pub fn free() -> Result<u16> {
    iter::repeat_with(|| fastrand::u16(CANDIDATES)).take(1000).find(|&port| claim(port)).context("found no free port")
}

pub fn preferring(port: u16) -> Result<u16> {
    if claim(port) { Ok(port) } else { free() }
}

fn claim(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() && HANDED_OUT.lock().expect("never poisoned").insert(port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preferred_port_that_is_in_use_gives_way_to_a_free_one() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = listener.local_addr().unwrap().port();
        assert_ne!(preferring(taken).unwrap(), taken);
    }

    #[test]
    fn a_port_is_handed_out_once_even_while_nothing_listens_on_it() {
        let port = free().unwrap();
        assert_ne!(preferring(port).unwrap(), port);
    }
}
