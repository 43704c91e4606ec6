//! A place in a body, as an admin types it: `$customer.name`, `$.items[*].sku`, `$["odd.key"][0]`.

const LONGEST: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
    /// `.*`
    AnyKey,
    /// `[*]` or `[]`
    AnyIndex,
}

/// Has at least one step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JsonPath(Vec<Step>);

#[derive(Debug, thiserror::Error)]
#[error("expected a path such as $customer.name or $items[*].sku, but {0}")]
pub struct BadPath(&'static str);

impl JsonPath {
    pub fn steps(&self) -> &[Step] {
        &self.0
    }
}

impl std::str::FromStr for JsonPath {
    type Err = BadPath;

    fn from_str(text: &str) -> Result<Self, BadPath> {
        if text.len() > LONGEST {
            return Err(BadPath("it is longer than 500 bytes"));
        }
        let text = text.trim();
        let mut rest = text.strip_prefix('$').unwrap_or(text);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None => dotted(rest.strip_prefix('.').unwrap_or(rest))?,
            };
            steps.push(step);
            rest = after;
        }
        if steps.is_empty() { Err(BadPath("it names no field")) } else { Ok(Self(steps)) }
    }
}

fn dotted(text: &str) -> Result<(Step, &str), BadPath> {
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    match name.trim() {
        "" => Err(BadPath("a name is missing after a dot")),
        "*" => Ok((Step::AnyKey, rest)),
        name if name.contains(['*', ']']) => Err(BadPath("a name holds * or ]; write such a name as [\"name\"]")),
        name => Ok((Step::Key(name.into()), rest)),
    }
}

fn bracketed(text: &str) -> Result<(Step, &str), BadPath> {
    const UNCLOSED: BadPath = BadPath("a bracket is not closed");
    if let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) {
        let (name, rest) = text[1..].split_once(quote).ok_or(UNCLOSED)?;
        return Ok((Step::Key(name.into()), rest.strip_prefix(']').ok_or(UNCLOSED)?));
    }
    let (inside, rest) = text.split_once(']').ok_or(UNCLOSED)?;
    let step = match inside.trim() {
        "" | "*" => Step::AnyIndex,
        index => Step::Index(index.parse().map_err(|_| BadPath("brackets hold a number, * or a quoted name"))?),
    };
    Ok((step, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_mean_the_same() {
        let expected = [Step::Key("a".into()), Step::AnyIndex, Step::Key("b".into()), Step::Index(2)];
        for text in ["$a[*].b[2]", " $.a[].b[ 2 ] ", "a[*]['b'][2]", "$[\"a\"][*].b[2]"] {
            assert_eq!(text.parse::<JsonPath>().unwrap().steps(), expected, "{text}");
        }
    }

    #[test]
    fn a_path_that_would_match_nothing_is_refused() {
        for text in ["", "$", "$a.", "$..a", "$a[", "$a[x]", "$['a]", "$card*"] {
            assert!(text.parse::<JsonPath>().is_err(), "{text}");
        }
    }
}
