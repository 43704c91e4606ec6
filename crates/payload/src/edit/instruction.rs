//! A patch, checked and sorted by what it edits.

use dlqw_domain::{
    mask::{JsonPath, MASKED, Masker, Seen, Step},
    patch::{Edit, Patch},
};

const MOST_EDITS: usize = 100;
const LONGEST_VALUE: usize = 1 << 20;
/// All headers must fit one AMQP frame.
const LONGEST_HEADER_VALUE: usize = 32 << 10;

/// The broker routes by these, or a replay is tracked by them.
const RESERVED_HEADERS: [&str; 3] = ["cc", "bcc", "x-death"];
const RESERVED_PREFIXES: [&str; 3] = ["x-dlq-workbench-", "x-first-death-", "x-last-death-"];

pub(super) enum Change {
    /// To this JSON.
    Set(String),
    Remove,
    Rename(String),
}

pub(super) enum BodyEdits {
    Fields(Vec<(JsonPath, Change)>),
    /// Each a text and its replacement.
    Text(Vec<(String, String)>),
    Whole(String),
}

impl BodyEdits {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Fields(edits) if edits.is_empty())
    }
}

pub(super) struct Instructions {
    pub headers: Vec<(String, Change)>,
    pub body: BodyEdits,
}

impl Instructions {
    pub fn new(patch: &Patch, masker: &mut Masker) -> Result<Self, String> {
        if !(1..=MOST_EDITS).contains(&patch.0.len()) {
            return Err(format!("A patch has 1 to {MOST_EDITS} edits."));
        }
        let mut all = Self { headers: Vec::new(), body: BodyEdits::Fields(Vec::new()) };
        for (index, edit) in patch.0.iter().enumerate() {
            all.add(edit, masker).map_err(|why| format!("Edit {}: {why}.", index + 1))?;
        }
        Ok(all)
    }

    fn add(&mut self, edit: &Edit, masker: &mut Masker) -> Result<(), String> {
        const MIXED: &str =
            "a patch edits the body's fields, or its text, or sets the whole body, but only one of these";
        let (place, change) = match edit {
            Edit::Set { place, value } => (place.trim(), Change::Set(checked_value(value)?)),
            Edit::Remove { place } => (place.trim(), Change::Remove),
            Edit::Rename { place, to } => (place.trim(), Change::Rename(to.trim().to_owned())),
            Edit::Replace { text, with } => {
                if text.is_empty() {
                    return Err("the text to replace is empty".into());
                }
                [text, with].into_iter().try_for_each(|text| check_text(text))?;
                match &mut self.body {
                    BodyEdits::Text(edits) => edits.push((text.clone(), with.clone())),
                    body if body.is_empty() => *body = BodyEdits::Text(vec![(text.clone(), with.clone())]),
                    _ => return Err(MIXED.into()),
                }
                return Ok(());
            }
        };
        match (place, change, &mut self.body) {
            (header, change, _) if header.starts_with('#') => self.headers.push(header_edit(header, change, masker)?),
            ("$", Change::Set(value), body) if body.is_empty() => *body = BodyEdits::Whole(value),
            ("$", Change::Set(_), _) => return Err(MIXED.into()),
            (path, change, BodyEdits::Fields(edits)) => edits.push(field_edit(path, change, masker)?),
            _ => return Err(MIXED.into()),
        }
        Ok(())
    }
}

fn checked_value(value: &str) -> Result<String, String> {
    check_text(value)?;
    // With its escapes undone.
    let mut plain = String::new();
    match Masker::revealing().json(value, &mut plain) {
        Ok(Seen::All) => check_text(&plain).map(|()| value.trim().to_owned()),
        Ok(Seen::Part) => Err("the value is nested too deep".into()),
        Err(_) => Err("the value is not JSON; text needs its double quotes".into()),
    }
}

fn check_text(text: &str) -> Result<(), String> {
    let is_size = |(end, _): (usize, &str)| {
        let before_digits = text[..end].trim_end_matches(|letter: char| letter.is_ascii_digit());
        before_digits.len() < end && before_digits.ends_with('[')
    };
    let has_placeholder = [MASKED, "[nested too deep]", "[breaks here]"].iter().any(|mark| text.contains(mark))
        || text.match_indices(" bytes]").any(is_size);
    if text.len() > LONGEST_VALUE {
        Err("a value has at most 1 MiB".into())
    } else if has_placeholder {
        Err(format!("it holds a placeholder such as {MASKED}; leave that field out, and it keeps its real value"))
    } else {
        Ok(())
    }
}

/// Whether a masked name is in a message must not be learned by trying it.
fn check_name(name: &str, masker: &mut Masker) -> Result<(), String> {
    check_text(name)?;
    if masker.secret_spans(name).is_empty() {
        Ok(())
    } else {
        Err("a name that is itself masked cannot be used".into())
    }
}

fn header_edit(place: &str, change: Change, masker: &mut Masker) -> Result<(String, Change), String> {
    let mut checked = |name: &str| {
        let name = name.strip_prefix('#').unwrap_or(name).trim();
        let name = name.strip_prefix('"').and_then(|quoted| quoted.strip_suffix('"')).unwrap_or(name);
        let lower = name.to_ascii_lowercase();
        if !(1..=255).contains(&name.len()) {
            Err("a header's name has 1 to 255 bytes".to_owned())
        } else if RESERVED_HEADERS.contains(&&*lower)
            || RESERVED_PREFIXES.iter().any(|prefix| lower.starts_with(prefix))
        {
            Err(format!("the header {name} belongs to the broker or to the replay, and cannot be edited"))
        } else {
            check_name(name, masker).map(|()| name.to_owned())
        }
    };
    let change = match change {
        Change::Set(value) if value.len() > LONGEST_HEADER_VALUE => return Err("a header has at most 32 KiB".into()),
        Change::Set(value) if !super::headers::can_hold(&value) => {
            return Err("a header cannot hold this value exactly; put a long number in quotes".into());
        }
        Change::Rename(to) => Change::Rename(checked(&to)?),
        other => other,
    };
    Ok((checked(place)?, change))
}

fn field_edit(place: &str, change: Change, masker: &mut Masker) -> Result<(JsonPath, Change), String> {
    if !place.starts_with('$') {
        return Err("a place is a $body.path or a #header".into());
    }
    let path: JsonPath = place.parse().map_err(|error| format!("{error}"))?;
    for step in path.steps() {
        if let Step::Key(name) = step {
            check_name(name, masker)?;
        }
    }
    let Change::Rename(to) = change else { return Ok((path, change)) };
    let [parent @ .., Step::Key(_)] = path.steps() else { return Err("only a named field can be renamed".into()) };
    // People also type the new name as a whole path.
    let name = match to.parse::<JsonPath>().ok().filter(|_| to.starts_with('$')).as_ref().map(JsonPath::steps) {
        Some([new_parent @ .., Step::Key(name)]) if new_parent == parent => name.clone(),
        Some(_) => return Err("a field is renamed where it stands, and cannot be moved".into()),
        None if to.is_empty() => return Err("the new name is empty".into()),
        None => to,
    };
    check_name(&name, masker)?;
    Ok((path, Change::Rename(name)))
}
