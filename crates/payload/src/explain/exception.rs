//! The innermost exception in a stack trace, since the outer ones are mostly the framework's wrappers.

use memchr::memmem;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Exception<'a> {
    pub type_name: Option<&'a str>,
    pub message: Option<&'a str>,
}

impl<'a> Exception<'a> {
    /// `Outer: text ---> Inner: text`, then the frames, the inner one's first.
    pub fn in_dotnet(trace: &str) -> Exception<'_> {
        let head = before_any(trace, &["\n   at ", "\n   --- End of"]);
        let inner = head.rsplit(" ---> ").next().unwrap_or(head);
        Exception::from_head(inner)
    }

    pub fn in_java(trace: &str) -> Exception<'_> {
        Exception::from_head(before_any(java_root_cause(trace), &["\n\t"]))
    }

    /// It follows the last frame's indented lines.
    pub fn in_python(trace: &str) -> Exception<'_> {
        let last_frame = memmem::rfind(trace.as_bytes(), b"\n  File \"").map_or(trace, |at| &trace[at + 1..]);
        let frames: usize =
            last_frame.split_inclusive('\n').take_while(|line| line.starts_with(' ')).map(str::len).sum();
        Exception::from_head(&last_frame[frames..])
    }

    /// `Type: message`, where either may be missing. .NET may add a number, as in `SqlException (0x80131904): ...`.
    fn from_head(head: &'a str) -> Self {
        let head = head.trim();
        let (name, message) = head.split_once(": ").unwrap_or((head.trim_end_matches(':'), ""));
        let name = name.split_once(" (").filter(|(_, code)| !code.contains(' ')).map_or(name, |(name, _)| name);
        let present = |text: &'a str| Some(text.trim()).filter(|text| !text.is_empty());
        if name.contains(char::is_whitespace) {
            Self { type_name: None, message: present(head) }
        } else {
            Self { type_name: present(name), message: present(message) }
        }
    }
}

/// From the last `Caused by:` on.
pub(super) fn java_root_cause(trace: &str) -> &str {
    const MARK: &str = "\nCaused by: ";
    memmem::rfind(trace.as_bytes(), MARK.as_bytes()).map_or(trace, |at| &trace[at + MARK.len()..])
}

fn before_any<'a>(text: &'a str, marks: &[&str]) -> &'a str {
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes());
    &text[..{ line_ends }.find(|at| marks.iter().any(|mark| text[*at..].starts_with(mark))).unwrap_or(text.len())]
}
