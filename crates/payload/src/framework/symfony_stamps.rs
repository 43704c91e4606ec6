//! Takes stamps out of a serialized envelope. PHP's references count values from the start, so they are renumbered.

use std::ops::Range;

use crate::php::{Token, Tokens, property_name};

/// While a message has it, Symfony does not store another failure.
pub(super) const FAILURE_STAMP: &[u8] = b"\\SentToFailureTransportStamp";

pub(super) fn is_stale(class: &[u8]) -> bool {
    class.starts_with(b"Symfony\\")
        && [FAILURE_STAMP, b"\\RedeliveryStamp", b"\\ErrorDetailsStamp", b"\\DelayStamp"]
            .iter()
            .any(|end| class.ends_with(end))
}

/// The envelope without its stale stamps. `None` if it has none, or cannot be changed safely.
pub(super) fn without_stale(envelope: &[u8]) -> Option<Vec<u8>> {
    let mut rewrite =
        Rewrite { envelope, tokens: Tokens::new(envelope), read: 1, dropped: Vec::new(), is_uncounted: false };
    let Token::Open { class: Some(_), length } = rewrite.tokens.next()? else { return None };
    let mut out = envelope[..rewrite.tokens.at].to_vec();
    for _ in 0..length {
        match rewrite.token(&mut out)? {
            Token::Text(name) if property_name(name) == b"stamps" => rewrite.stamps(&mut out)?,
            _ => rewrite.value(&mut out, true)?,
        }
    }
    let is_whole = matches!(rewrite.token(&mut out)?, Token::Close) && rewrite.tokens.is_at_end();
    (is_whole && !rewrite.dropped.is_empty()).then_some(out)
}

struct Rewrite<'a> {
    envelope: &'a [u8],
    tokens: Tokens<'a>,
    /// The number of the last value read.
    read: usize,
    /// The numbers of the values left out.
    dropped: Vec<Range<usize>>,
    /// An object that wrote its own bytes has been passed. It may hide numbered values.
    is_uncounted: bool,
}

impl<'a> Rewrite<'a> {
    fn token(&mut self, out: &mut Vec<u8>) -> Option<Token<'a>> {
        let start = self.tokens.at;
        let token = self.tokens.next()?;
        out.extend_from_slice(&self.envelope[start..self.tokens.at]);
        Some(token)
    }

    fn stamps(&mut self, out: &mut Vec<u8>) -> Option<()> {
        let Token::Open { class: None, length } = self.tokens.next()? else { return None };
        self.read += 1;
        let (mut kept, mut count) = (Vec::new(), 0);
        for _ in 0..length {
            let (start, first) = (kept.len(), self.read + 1);
            let is_kept = !matches!(self.token(&mut kept)?, Token::Text(class) if is_stale(class));
            self.value(&mut kept, is_kept)?;
            if is_kept {
                count += 1;
            } else {
                kept.truncate(start);
                self.dropped.push(first..self.read + 1);
                // There are four stale classes, and each is a key only once.
                (self.dropped.len() <= 4).then_some(())?;
            }
        }
        out.extend(format!("a:{count}:{{").bytes().chain(kept));
        matches!(self.token(out)?, Token::Close).then_some(())
    }

    fn value(&mut self, out: &mut Vec<u8>, is_kept: bool) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            let start = out.len();
            let token = self.token(out)?;
            self.read += usize::from(!matches!(token, Token::Reference { is_alias: true, .. }));
            match token {
                Token::Open { .. } => depth += 1,
                Token::Close => return None,
                Token::Custom { .. }
                    if [b"r:", b"R:"].iter().any(|mark| memchr::memmem::find(&out[start..], *mark).is_some()) =>
                {
                    return None;
                }
                Token::Custom { .. } => self.is_uncounted = true,
                Token::Reference { to, is_alias } if is_kept => {
                    let to = self.renumbered(to)?;
                    out.truncate(start);
                    out.extend(format!("{}:{to};", if is_alias { 'R' } else { 'r' }).bytes());
                }
                _ => {}
            }
            // Next comes a key, or the end of what holds the value.
            while depth > 0 && matches!(self.token(out)?, Token::Close) {
                depth -= 1;
            }
            if depth == 0 {
                return Some(());
            }
        }
    }

    fn renumbered(&self, number: usize) -> Option<usize> {
        let is_safe = !self.is_uncounted && !self.dropped.iter().any(|range| range.contains(&number));
        is_safe.then(|| number - self.dropped.iter().filter(|range| range.end <= number).map(Range::len).sum::<usize>())
    }
}
