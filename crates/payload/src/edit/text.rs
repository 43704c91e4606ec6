//! Replaces text, but only between the masked values, so that a match tells nothing about them.

use dlqw_domain::{
    mask::{MASKED, Masker},
    message::{BodyKind, Message},
};

use super::{Misfit, TOO_LARGE, UNCOVERS, decoy, shown_as_body};
use crate::LARGEST_SHOWN_BODY;

pub(super) fn apply(
    text: String,
    edits: &[(String, String)],
    message: &Message,
    kind: BodyKind,
    masker: &mut Masker,
) -> Result<String, Misfit> {
    let spans = masker.secret_spans(&text);
    let starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
    let ends = spans.iter().map(|span| span.start).chain([text.len()]);
    let mut visible: Vec<String> = starts.zip(ends).map(|(start, end)| text[start..end].to_owned()).collect();

    // XML and forms are shown masked by their structure, which must hide just what the text alone does.
    let alone = visible.join(MASKED);
    let is_structured = matches!(kind, BodyKind::Xml | BodyKind::Form);
    if is_structured
        && shown_as_body(&text, message, masker) != shown_as_body(&alone, message, &mut Masker::revealing())
    {
        return Err("the body has masked values that cannot be told apart in its text");
    }

    let before = shown_as_body(&joined(&visible, decoy::numbered), message, masker);
    edits.iter().try_for_each(|(old, new)| replace(&mut visible, old, new))?;
    decoy::check(&before, &shown_as_body(&joined(&visible, decoy::numbered), message, masker))?;

    // A decoy cannot take every shape that a secret can, so the real ones are checked too.
    let edited = joined(&visible, |index| text[spans[index].clone()].to_owned());
    let (now, mut at) = (masker.secret_spans(&edited), 0);
    for (piece, span) in visible.iter().zip(&spans) {
        at += piece.len() + span.len();
        let around = now.get(now.partition_point(|masked| masked.end < at));
        around.filter(|masked| masked.start <= at - span.len()).ok_or(UNCOVERS)?;
    }
    Ok(edited)
}

fn joined(visible: &[String], between: impl Fn(usize) -> String) -> String {
    let rest = visible.iter().skip(1).enumerate();
    rest.fold(visible[0].clone(), |text, (index, piece)| text + between(index).as_str() + piece.as_str())
}

fn replace(visible: &mut [String], old: &str, new: &str) -> Result<(), Misfit> {
    let (last, mut count) = (visible.len() - 1, 0_usize);
    for (index, piece) in visible.iter().enumerate() {
        // What marks a secret is the byte after it, and its key with the byte before that.
        let before_key =
            piece.trim_end_matches(|letter: char| !letter.is_alphanumeric()).trim_end_matches(char::is_alphanumeric);
        let free = usize::from(index > 0)..if index < last { before_key.len().saturating_sub(1) } else { piece.len() };
        for (at, _) in piece.match_indices(old) {
            if at < free.start || at + old.len() > free.end {
                return Err("the text to replace touches a masked value or the word before it");
            }
            count += 1;
        }
    }
    let length = visible.iter().map(String::len).sum::<usize>() - count * old.len();
    if count == 0 {
        return Err("the text to replace is not in the part of the body that is shown");
    } else if length.saturating_add(count.saturating_mul(new.len())) > LARGEST_SHOWN_BODY {
        return Err(TOO_LARGE);
    }
    visible.iter_mut().for_each(|piece| *piece = piece.replace(old, new));
    Ok(())
}
