//! The words that the members of a merged group share in one field.

use std::{hash::BuildHasher, ops::Range};

use dlqw_domain::cause::NONE;
use foldhash::fast::FixedState;

use super::split::UNREADABLE;

/// Comparing two values costs the product of their lengths. Words past this count as one.
const MOST_WORDS: usize = 48;

#[derive(Clone)]
pub struct Word {
    pub hash: u64,
    span: Range<usize>,
}

/// What words are made of.
#[derive(Clone, Copy, Default)]
pub enum Spelling {
    /// So that `id=17` and `order.17.paid` have a part that varies and a part that does not.
    #[default]
    LettersAndDigits,
    /// As in ServiceBusToolset.
    AllButSpaces,
}

impl Spelling {
    fn has(self, letter: char) -> bool {
        match self {
            Self::LettersAndDigits => letter.is_alphanumeric(),
            Self::AllButSpaces => letter != ' ',
        }
    }
}

pub fn split_words(text: &str, spelling: Spelling, words: &mut Vec<Word>) {
    words.clear();
    let is_in_word = |letter| spelling.has(letter);
    let mut push =
        |span: Range<usize>| words.push(Word { hash: FixedState::default().hash_one(&text[span.clone()]), span });
    if text == NONE || text == UNREADABLE || !text.contains(is_in_word) {
        return push(0..text.len());
    }
    let mut at = 0;
    for count in 1..=MOST_WORDS {
        let Some(start) = text[at..].find(is_in_word).map(|offset| at + offset) else { break };
        let length = text[start..].find(|letter| !is_in_word(letter)).filter(|_| count < MOST_WORDS);
        at = length.map_or(text.len(), |length| start + length);
        push(start..at);
    }
}

pub struct Frame {
    /// The first member's text, which lends the template its punctuation.
    text: String,
    words: Vec<Word>,
    /// Whether any member has other words before each shared one, and after the last.
    gaps: Vec<bool>,
}

impl Frame {
    pub fn new(text: String, words: &[Word]) -> Self {
        Self { text, words: words.into(), gaps: vec![false; words.len() + 1] }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.text.len() + self.words.capacity() * (size_of::<Word>() + 1)
    }

    /// The share of the longer of the two that they have in common, in order; `None` if it is under half.
    pub fn likeness(&self, words: &[Word]) -> Option<f32> {
        let longer = self.words.len().max(words.len());
        let shared = if self.is_within(words) { self.words.len() } else { self.shared_count(words) };
        (2 * shared >= longer).then(|| shared as f32 / longer as f32)
    }

    fn is_within(&self, words: &[Word]) -> bool {
        let mut theirs = words.iter();
        self.words.iter().all(|ours| theirs.any(|word| word.hash == ours.hash))
    }

    fn shared_count(&self, words: &[Word]) -> usize {
        words.iter().fold(0, |steps, word| self.advance(steps, word)).count_ones() as usize
    }

    /// One row of the longest-common-subsequence table from the one before, after Allison and Dix: bit `n` is set
    /// where the length steps up at our word `n`.
    fn advance(&self, steps: u64, word: &Word) -> u64 {
        let equal = (0..).zip(&self.words).fold(0, |bits, (bit, ours)| bits | u64::from(ours.hash == word.hash) << bit);
        let either = steps | equal;
        either & (either ^ either.wrapping_sub(steps << 1 | 1))
    }

    /// Keeps only the words that the new member has too.
    pub fn narrow(&mut self, words: &[Word]) {
        let mut table = [0_u64; MOST_WORDS + 1];
        for (row, word) in words.iter().enumerate() {
            table[row + 1] = self.advance(table[row], word);
        }
        // From the end, so that removing a word moves none that is still to be looked at.
        let (mut ours, mut theirs) = (self.words.len(), words.len());
        while ours > 0 || theirs > 0 {
            if ours > 0 && theirs > 0 && self.words[ours - 1].hash == words[theirs - 1].hash {
                (ours, theirs) = (ours - 1, theirs - 1);
                continue;
            }
            if ours > 0 && table[theirs] >> (ours - 1) & 1 == 0 {
                ours -= 1;
                self.words.remove(ours);
                self.gaps.remove(ours);
            } else {
                theirs -= 1;
            }
            self.gaps[ours] = true;
        }
    }

    pub fn template(&self, spelling: Spelling) -> String {
        let (mut template, mut at) = (String::new(), 0);
        for (place, has_gap) in self.gaps.iter().enumerate() {
            let next = self.words.get(place).map_or(self.text.len()..self.text.len(), |word| word.span.clone());
            let between = &self.text[at..next.start];
            if *has_gap {
                let mut punctuation = between.split(|letter| spelling.has(letter));
                let before = punctuation.next().unwrap_or_default();
                let (before, after) = match punctuation.next_back() {
                    Some(after) => (before, after),
                    // The first member has no word here.
                    None if place == 0 => (before, " "),
                    None if next.is_empty() => (" ", before),
                    None => (before, before),
                };
                template.extend([before, "*", after]);
            } else {
                template.push_str(between);
            }
            template.push_str(&self.text[next.clone()]);
            at = next.end;
        }
        template
    }
}
