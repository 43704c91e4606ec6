//! Merges similar values into templates: `Order 17 not found` and `Order 93 not found` become `Order * not found`.
//!
//! Values are taken in queue order and never move once placed. So a group means the same messages while the read
//! goes on, whatever is selected, and after some of them have been replayed.

use std::{cmp::Reverse, collections::VecDeque};

use super::frame::{Frame, Spelling, Word, split_words};

/// A value that comes after these are taken, and is like none of them, stays by itself.
const MOST_TEMPLATES: usize = 20_000;
/// A word that many templates share says little, so it leads only to the newest few.
const TEMPLATES_PER_WORD: usize = 16;
/// How many of the templates that share most words with a value are compared with it.
const MOST_COMPARED: usize = 6;

struct Template {
    group: u32,
    frames: Vec<Frame>,
}

#[derive(Default)]
pub struct Merger {
    spelling: Spelling,
    /// In the order of their groups.
    templates: Vec<Template>,
    templates_by_word: foldhash::HashMap<u64, VecDeque<u16>>,
    template_bytes: usize,
    /// Working memory: the words of each field of the value being placed, and how many each template shares.
    words: Vec<Vec<Word>>,
    shared_words: Vec<u16>,
    candidates: Vec<u16>,
}

impl Merger {
    pub fn new(spelling: Spelling) -> Self {
        Self { spelling, ..Self::default() }
    }

    /// The group that a new variant joins, which is its own if no template is like it.
    pub fn place(&mut self, variant: u32, labels: Vec<String>) -> u32 {
        self.words.resize_with(labels.len(), Vec::new);
        labels.iter().zip(&mut self.words).for_each(|(label, words)| split_words(label, self.spelling, words));
        self.find_candidates();
        let scored = self.candidates.iter().filter_map(|index| Some((self.likeness(*index)?, Reverse(*index))));
        if let Some((_, Reverse(index))) = scored.reduce(|best, next| if next > best { next } else { best }) {
            let template = &mut self.templates[usize::from(index)];
            template.frames.iter_mut().zip(&self.words).for_each(|(frame, words)| frame.narrow(words));
            return template.group;
        }
        if self.templates.len() < MOST_TEMPLATES {
            self.start_template(variant, labels);
        }
        variant
    }

    fn find_candidates(&mut self) {
        let Self { templates_by_word, words, shared_words, candidates, .. } = self;
        candidates.clear();
        for index in words.iter().flatten().filter_map(|word| templates_by_word.get(&word.hash)).flatten() {
            let shared = &mut shared_words[usize::from(*index)];
            if *shared == 0 {
                candidates.push(*index);
            }
            *shared += 1;
        }
        if candidates.len() > MOST_COMPARED {
            candidates
                .select_nth_unstable_by_key(MOST_COMPARED, |index| Reverse((shared_words[*index as usize], *index)));
        }
        candidates.iter().for_each(|index| shared_words[usize::from(*index)] = 0);
        candidates.truncate(MOST_COMPARED);
    }

    /// Every field must be alike.
    fn likeness(&self, index: u16) -> Option<f32> {
        let frames = &self.templates[usize::from(index)].frames;
        frames.iter().zip(&self.words).map(|(frame, words)| frame.likeness(words)).sum()
    }

    fn start_template(&mut self, group: u32, labels: Vec<String>) {
        let index = self.templates.len() as u16;
        for word in self.words.iter().flatten() {
            let indexes = self.templates_by_word.entry(word.hash).or_default();
            if indexes.front() != Some(&index) {
                indexes.truncate(TEMPLATES_PER_WORD - 1);
                indexes.push_front(index);
            }
        }
        let frames: Vec<_> = labels.into_iter().zip(&self.words).map(|(text, words)| Frame::new(text, words)).collect();
        self.template_bytes += frames.iter().map(Frame::memory_bytes).sum::<usize>();
        self.templates.push(Template { group, frames });
        self.shared_words.push(0);
    }

    pub fn template_of(&self, group: u32) -> Option<Vec<String>> {
        let index = self.templates.binary_search_by_key(&group, |template| template.group).ok()?;
        Some(self.templates[index].frames.iter().map(|frame| frame.template(self.spelling)).collect())
    }

    pub fn memory_bytes(&self) -> usize {
        const BYTES_PER_WORD: usize = size_of::<(u64, VecDeque<u16>, [u16; TEMPLATES_PER_WORD])>();
        self.template_bytes + self.templates_by_word.capacity() * BYTES_PER_WORD
    }
}
