//! What many rows share: causes and facet values. Rows hold only their numbers.

use dlqw_domain::cause::{Cause, Fingerprint};

use super::{
    Row,
    names::{Names, Texts},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Facet {
    Origin,
    Reason,
    MessageType,
    ExceptionType,
    /// The only one that differs within a cause.
    RoutingKey,
}

#[derive(Default)]
pub struct Catalog {
    /// A cause's number is its fingerprint's, less one.
    fingerprints: Names,
    titles: Texts,
    cause_facets: Vec<[u32; Facet::RoutingKey as usize]>,
    facets: [Names; Facet::RoutingKey as usize + 1],
}

impl Catalog {
    pub fn add_cause(&mut self, cause: &Cause) -> u32 {
        let number = self.fingerprints.add(Some(&cause.fingerprint().to_string())) - 1;
        if number as usize == self.cause_count() {
            let values = [&cause.origin, &cause.reason, &cause.message_type, &cause.exception_type];
            self.cause_facets.push(std::array::from_fn(|facet| self.facets[facet].add(values[facet].as_deref())));
            self.titles.push(&cause.title());
        }
        number
    }

    pub fn add_routing_key(&mut self, key: &str) -> u32 {
        self.facets[Facet::RoutingKey as usize].add(Some(key))
    }

    pub fn cause_count(&self) -> usize {
        self.cause_facets.len()
    }

    pub fn find_cause(&self, fingerprint: &Fingerprint) -> Option<u32> {
        self.fingerprints.find(&fingerprint.to_string()).map(|number| number - 1)
    }

    pub fn fingerprint_text(&self, cause: u32) -> &str {
        self.fingerprints.get(cause + 1).unwrap_or_default()
    }

    pub fn fingerprint(&self, cause: u32) -> Fingerprint {
        self.fingerprint_text(cause).parse().expect("it was a fingerprint when it was added")
    }

    pub fn title(&self, cause: u32) -> &str {
        self.titles.get(cause)
    }

    pub fn names(&self, facet: Facet) -> &Names {
        &self.facets[facet as usize]
    }

    pub fn number(&self, facet: Facet, row: &Row) -> u32 {
        match facet {
            Facet::RoutingKey => row.routing_key,
            _ => self.cause_facets[row.cause as usize][facet as usize],
        }
    }

    pub fn value(&self, facet: Facet, row: &Row) -> Option<&str> {
        self.names(facet).get(self.number(facet, row))
    }

    pub fn owned_value(&self, facet: Facet, row: &Row) -> Option<String> {
        self.value(facet, row).map(String::from)
    }

    pub fn memory_bytes(&self) -> usize {
        let names = self.facets.iter().chain([&self.fingerprints]).map(Names::memory_bytes);
        names.sum::<usize>() + self.titles.memory_bytes() + size_of_val(self.cause_facets.as_slice())
    }
}
