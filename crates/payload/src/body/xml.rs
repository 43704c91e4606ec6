//! XML as `{"root": {"@attribute": ..., "child": [...], "#text": ...}}`. No entity is ever expanded or fetched.

use std::borrow::Cow;

use dlqw_domain::mask::DEEPEST_NESTING;
use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};

use super::writer::{Decoded, Fault, MOST_FIELDS};

#[derive(Default)]
struct Element<'a> {
    /// Attributes first.
    children: Vec<(String, Element<'a>)>,
    text: Cow<'a, str>,
}

struct Parser<'a> {
    reader: Reader<&'a [u8]>,
    budget: usize,
}

pub(super) fn to_json(text: &str) -> Result<Decoded, Fault> {
    let mut document = Element::default();
    Parser { reader: Reader::from_str(text), budget: MOST_FIELDS }.content(&mut document, 0)?;
    if document.children.is_empty() {
        return Err(Fault::Malformed);
    }
    let mut out = Decoded::for_body(text.len());
    write(&mut out, &document)?;
    Ok(out)
}

impl<'a> Parser<'a> {
    fn content(&mut self, parent: &mut Element<'a>, depth: usize) -> Result<(), Fault> {
        loop {
            let text = match self.reader.read_event().map_err(|_| Fault::Malformed)? {
                Event::Start(_) if depth == DEEPEST_NESTING => return Err(Fault::TooDeep),
                Event::Start(tag) => {
                    let (name, mut child) = self.element(&tag)?;
                    self.content(&mut child, depth + 1)?;
                    parent.children.push((name, child));
                    continue;
                }
                Event::Empty(tag) => {
                    parent.children.push(self.element(&tag)?);
                    continue;
                }
                Event::End(_) => return Ok(()),
                Event::Eof => return if depth == 0 { Ok(()) } else { Err(Fault::Malformed) },
                Event::Text(text) => text.into_inner(),
                Event::CData(data) => data.into_inner(),
                Event::GeneralRef(reference) => resolve(&reference),
                _ => continue,
            };
            if parent.text.is_empty() {
                parent.text = if text.trim_ascii().is_empty() { "".into() } else { text };
            } else {
                parent.text.to_mut().push_str(&text);
            }
        }
    }

    fn element(&mut self, tag: &BytesStart) -> Result<(String, Element<'a>), Fault> {
        self.spend()?;
        let mut element = Element::default();
        // The check for repeated attributes takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            self.spend()?;
            let attribute = attribute.map_err(|_| Fault::Malformed)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|_| Fault::Malformed)?;
            let value = Element { children: Vec::new(), text: value.into_owned().into() };
            element.children.push((["@", attribute.key.0].concat(), value));
        }
        Ok((tag.local_name().as_ref().to_owned(), element))
    }

    fn spend(&mut self) -> Result<(), Fault> {
        self.budget = self.budget.checked_sub(1).ok_or(Fault::TooLarge)?;
        Ok(())
    }
}

fn resolve(reference: &BytesRef) -> Cow<'static, str> {
    match (resolve_predefined_entity(reference), reference.resolve_char_ref()) {
        (Some(text), _) => text.into(),
        (None, Ok(Some(letter))) => letter.to_string().into(),
        _ => format!("&{};", &**reference).into(),
    }
}

fn write(out: &mut Decoded, element: &Element) -> Result<(), Fault> {
    let text = element.text.trim_ascii();
    if element.children.is_empty() {
        out.text(text);
        return Ok(());
    }
    out.json.push('{');
    out.grouped(&element.children, write)?;
    if !text.is_empty() {
        out.key("#text");
        out.text(text);
    }
    out.json.push('}');
    Ok(())
}
