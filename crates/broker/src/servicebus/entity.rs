//! The paths of a namespace. Service Bus ignores letter case in all of them.

const SUBSCRIPTIONS: &str = "/Subscriptions/";
const DEAD_LETTERS: &str = "/$DeadLetterQueue";
const TRANSFER: &str = "/$Transfer/$DeadLetterQueue";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Active,
    DeadLetters,
    /// What could not be forwarded.
    TransferDeadLetters,
}

/// A queue, topic or subscription, or one of its dead-letter queues.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entity {
    /// Of the queue or topic, which is also where sends go.
    pub name: String,
    pub subscription: Option<String>,
    pub part: Part,
}

impl Entity {
    pub fn parse(path: &str) -> Self {
        let path = path.trim_matches('/');
        let lower = path.to_ascii_lowercase();
        let suffixes = [(TRANSFER, Part::TransferDeadLetters), (DEAD_LETTERS, Part::DeadLetters)];
        let found = suffixes.into_iter().find(|(suffix, _)| lower.ends_with(&suffix.to_ascii_lowercase()));
        let (suffix, part) = found.unwrap_or(("", Part::Active));
        let end = path.len() - suffix.len();
        let split = lower[..end].rfind(&SUBSCRIPTIONS.to_ascii_lowercase());
        let subscription = split.map(|at| path[at + SUBSCRIPTIONS.len()..end].to_owned());
        Self { name: path[..split.unwrap_or(end)].into(), subscription, part }
    }

    pub fn with(&self, part: Part) -> Self {
        Self { part, ..self.clone() }
    }
}

impl std::fmt::Display for Entity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)?;
        if let Some(subscription) = &self.subscription {
            write!(formatter, "{SUBSCRIPTIONS}{subscription}")?;
        }
        formatter.write_str(match self.part {
            Part::Active => "",
            Part::DeadLetters => DEAD_LETTERS,
            Part::TransferDeadLetters => TRANSFER,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_in_any_letter_case() {
        for (typed, clean) in [
            ("/eu/Orders/", "eu/Orders"),
            ("orders/$deadletterqueue", "orders/$DeadLetterQueue"),
            (
                "ëv/subscriptions/Billing/$TRANSFER/$deadletterqueue",
                "ëv/Subscriptions/Billing/$Transfer/$DeadLetterQueue",
            ),
        ] {
            assert_eq!(Entity::parse(typed).to_string(), clean);
        }
        let entity = Entity::parse("events/Subscriptions/billing/$DeadLetterQueue");
        assert_eq!((&*entity.name, entity.subscription.as_deref()), ("events", Some("billing")));
    }
}
