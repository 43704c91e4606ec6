//! Applies a patch to a raw message.
//!
//! Whoever writes a patch has seen only the masked form, and must learn no more from the result or from a refusal. So
//! each patch is first tried on a stand-in that is made from the masked form alone, with a decoy for each masked value.
//! It fits only if it fits the stand-in and uncovers no decoy.

mod decoy;
mod difference;
mod headers;
mod instruction;
mod splice;
mod text;

use std::sync::{Mutex, PoisonError};

use dlqw_domain::{
    mask::{JsonPath, MaskRules, Masker},
    message::{BodyKind, Message},
    patch::{Difference, Patch},
};

use crate::{
    LARGEST_SHOWN_BODY,
    body::{self, Outcome, Packing},
    framework::{Conventions, Opened},
    json::Json,
    reader::masker_for,
};
use instruction::{BodyEdits, Instructions};

/// Why a patch does not fit a message. It completes "On 12 messages, ..." and holds nothing of the message.
pub type Misfit = &'static str;

const UNCOVERS: Misfit = "the patch would bring a masked value into view";
const TOO_LARGE: Misfit = "the body would grow past 16 MiB";

pub struct Editor {
    instructions: Instructions,
    masker: Mutex<Masker>,
}

impl Editor {
    /// The error names the edit and what is wrong with it, and quotes no value.
    pub fn new(patch: &Patch, rules: &MaskRules) -> Result<Self, String> {
        let mut masker = masker_for(rules);
        Ok(Self { instructions: Instructions::new(patch, &mut masker)?, masker: Mutex::new(masker) })
    }

    /// Takes a message that [`crate::replay::prepare`] has unwrapped.
    pub fn apply(&self, mut message: Message) -> Result<Message, Misfit> {
        let masker = &mut *self.masker.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.instructions.body.is_empty() {
            message.body = edited_body(&message, &self.instructions.body, masker)?.into();
        }
        if !self.instructions.headers.is_empty() {
            headers::apply(&mut message.properties.headers, &self.instructions.headers, masker)?;
        }
        Ok(message)
    }

    /// Compares the masked forms. A masked value that the patch sets is always listed, whether or not it changed.
    pub fn differences(&self, before: &Message, after: &Message) -> Vec<Difference> {
        let masker = &mut *self.masker.lock().unwrap_or_else(PoisonError::into_inner);
        // Both bodies are read as the first one is, since an edit of a header could make a body read otherwise.
        let conventions = Opened::new(before).conventions;
        let [before, after] = [before, after].map(|message| {
            let mut headers = String::new();
            masker.headers(&message.properties.headers, &mut headers);
            let body = shown(&Message { body: message.body.clone(), ..before.clone() }, conventions, masker).0;
            difference::Side { headers, body }
        });
        difference::between(&before, &after, &self.instructions)
    }
}

fn shown(message: &Message, conventions: &dyn Conventions, masker: &mut Masker) -> (String, Outcome) {
    let mut json = String::new();
    let outcome = body::mask(message, conventions, masker, &mut json);
    (json, outcome)
}

/// The text as it would be shown, were it a body with no headers to go by.
fn shown_as_body(text: &str, like: &Message, masker: &mut Masker) -> String {
    let mut stand_in = Message { body: text.to_owned().into(), ..Message::default() };
    let content_type = like.properties.content_type.as_ref();
    stand_in.properties.content_type =
        content_type.map(|full| full.slice(..memchr::memchr(b';', full).unwrap_or(full.len())));
    shown(&stand_in, &crate::framework::NoFramework, masker).0
}

fn edited_body(message: &Message, edits: &BodyEdits, masker: &mut Masker) -> Result<Vec<u8>, Misfit> {
    const NOT_TEXT: Misfit = "the body is neither JSON nor text, so it cannot be edited";
    if message.properties.headers.get("Body-Sign").is_some() {
        return Err("the body is signed, so it cannot be edited");
    }
    let conventions = Opened::new(message).conventions;
    let (packing, text) = Packing::open(message, conventions).ok_or(NOT_TEXT)?;
    let (masked, outcome) = shown(message, conventions, masker);
    let edited = match (edits, outcome.kind) {
        (BodyEdits::Whole(value), BodyKind::Empty | BodyKind::Text | BodyKind::Xml | BodyKind::Form)
            if value.starts_with('"') =>
        {
            Json::new(value).text().unwrap_or_default().into_owned()
        }
        (BodyEdits::Whole(value), BodyKind::Empty | BodyKind::Text | BodyKind::Json | BodyKind::BrokenJson) => {
            value.clone()
        }
        // A batch is shown as a JSON list without being one.
        (BodyEdits::Fields(edits), BodyKind::Json) if Json::new(&text).is_sound() => {
            let stand_in = decoy::for_placeholders(&masked);
            let mut show = |json: &str| shown_as_body(json, &Message::default(), masker);
            decoy::check(&show(&stand_in), &show(&splice::apply(stand_in, edits)?))?;
            splice::apply(text, edits)?
        }
        (BodyEdits::Fields(_), _) => return Err("the body is not JSON, so it has no fields to edit"),
        (BodyEdits::Text(_), BodyKind::Json) => {
            return Err("the body is JSON, so its fields must be edited by their paths");
        }
        (BodyEdits::Text(_), BodyKind::BrokenJson) if outcome.seen == dlqw_domain::mask::Seen::Part => {
            return Err("part of the broken JSON is hidden, so it can only be replaced whole");
        }
        (BodyEdits::Text(edits), BodyKind::Text | BodyKind::BrokenJson | BodyKind::Xml | BodyKind::Form) => {
            text::apply(text, edits, message, outcome.kind, masker)?
        }
        _ => return Err(NOT_TEXT),
    };
    let packed = packing.pack(&edited).ok_or("the body's charset lacks a letter of the new text")?;
    if packed.len() > LARGEST_SHOWN_BODY { Err(TOO_LARGE) } else { Ok(packed) }
}

/// Whether the body is valid JSON, once any wrapper, compression and charset are undone.
pub fn is_json(message: &Message) -> bool {
    json_text(message).is_some()
}

fn json_text(message: &Message) -> Option<String> {
    let opened = Opened::new(message);
    Some(Packing::open(&opened.message, opened.conventions)?.1).filter(|text| Json::new(text).is_sound())
}

/// The **unmasked** text or number at a path in a body of any format.
pub fn raw_field(message: &Message, path: &JsonPath) -> Option<String> {
    Json::new(&json_text(message).or_else(|| crate::reveal(message).body)?).text_at(path.steps())
}
