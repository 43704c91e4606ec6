//! What is done with the value at one place, given its key and the admin's paths.

use super::{
    JsonPath, MaskRules, Step,
    keys::{Class, letters},
};

pub(super) struct PathRule {
    path: JsonPath,
    exempts: bool,
}

impl PathRule {
    pub fn all(rules: &MaskRules) -> Vec<Self> {
        let masked = rules.mask_paths.iter().map(|path| (path, false));
        let paths = masked.chain(rules.exempt_paths.iter().map(|path| (path, true)));
        paths.filter_map(|(path, exempts)| Some(Self { path: path.parse().ok()?, exempts })).collect()
    }

    /// The last key that a masked path names.
    pub fn masked_key(&self) -> Option<&str> {
        let mut steps = self.path.steps().iter().rev().filter(|_| !self.exempts);
        steps.find_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    /// Masked if it looks like a secret.
    Judge,
    JudgeOrderId,
    JudgeCard,
    /// Text and numbers are shown; an object's members are still judged.
    Show,
    /// Shown, with all that is inside.
    Reveal,
    Mask,
    /// Masked, but opened as far as an exempt path leads into it.
    MaskAround,
}

/// What is left of a rule's path, and whether the rule exempts.
type Ahead<'a> = (&'a [Step], bool);

pub(super) struct Place<'a> {
    pub treatment: Treatment,
    ahead: Vec<Ahead<'a>>,
}

impl<'a> Place<'a> {
    pub fn root(rules: &'a [PathRule], reveals: bool) -> Self {
        let ahead = rules.iter().map(|rule| (rule.path.steps(), rule.exempts)).collect();
        Self { treatment: if reveals { Treatment::Reveal } else { Treatment::Judge }, ahead }
    }

    /// A header may hold a copy of the body, so masked paths apply there too.
    pub fn outside_body(rules: &'a [PathRule], reveals: bool, key: Class) -> Self {
        let mut place = Self::root(rules, reveals);
        place.ahead.retain(|(_, exempts)| !exempts);
        place.treatment = place.treatment_under(key);
        place
    }

    #[inline]
    pub fn member(&self, key: &str, class: Class) -> Self {
        self.enter(self.treatment_under(class), |mut steps| {
            // XML gives a list of one as that one element.
            while let [Step::AnyIndex | Step::Index(0), rest @ ..] = steps {
                steps = rest;
            }
            match steps.split_first()? {
                (Step::AnyKey, rest) => Some(rest),
                (Step::Key(name), rest) if name == key || letters(name).eq(letters(key)) => Some(rest),
                _ => None,
            }
        })
    }

    #[inline]
    pub fn element(&self, index: usize, is_secret: bool) -> Self {
        let treatment = match self.treatment {
            Treatment::MaskAround => Treatment::Mask,
            Treatment::Judge | Treatment::JudgeOrderId | Treatment::JudgeCard if is_secret => Treatment::Mask,
            same => same,
        };
        self.enter(treatment, |steps| match steps.split_first()? {
            (Step::Index(wanted), rest) => (*wanted == index).then_some(rest),
            (Step::AnyIndex, rest) => Some(rest),
            // `$items.sku` means the sku of every item.
            _ => Some(steps),
        })
    }

    #[inline]
    fn treatment_under(&self, key: Class) -> Treatment {
        match (self.treatment, key) {
            (Treatment::Reveal, _) => Treatment::Reveal,
            (Treatment::MaskAround, _) | (_, Class::Secret | Class::Phrase) => Treatment::Mask,
            (_, Class::Exempt) => Treatment::Show,
            (_, Class::OrderId) => Treatment::JudgeOrderId,
            (_, Class::Card) => Treatment::JudgeCard,
            (Treatment::JudgeCard, Class::Number) => Treatment::Mask,
            (_, Class::Plain | Class::Number) => Treatment::Judge,
        }
    }

    #[inline]
    fn enter(&self, mut treatment: Treatment, advance: impl Fn(&'a [Step]) -> Option<&'a [Step]>) -> Self {
        if self.ahead.is_empty() {
            return Self { treatment, ahead: Vec::new() };
        }
        let mut ahead: Vec<_> =
            self.ahead.iter().filter_map(|(steps, exempts)| Some((advance(steps)?, *exempts))).collect();
        // `$tags[*]` also means a lone tag, and the whole list says no more than its elements.
        let arrived = |exempting| {
            ahead
                .iter()
                .any(|(steps, exempts)| *exempts == exempting && steps.iter().all(|step| *step == Step::AnyIndex))
        };
        if arrived(false) {
            treatment = Treatment::Mask;
        } else if arrived(true) {
            treatment = Treatment::Show;
        }
        ahead.retain(|(steps, _)| !steps.iter().all(|step| *step == Step::AnyIndex));
        if treatment == Treatment::Mask && ahead.iter().any(|(_, exempts)| *exempts) {
            treatment = Treatment::MaskAround;
        }
        Self { treatment, ahead }
    }
}
