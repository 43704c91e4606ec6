//! URLs, HTML and quoted logs escape the very bytes that the detectors look for.

/// Text with its escapes of ASCII undone.
pub(super) struct Unescaped {
    pub text: String,
    /// After each escape: the offset in `text`, and the same place in the original.
    anchors: Vec<(u32, u32)>,
}

impl Unescaped {
    pub fn new(original: &str) -> Self {
        let (mut text, mut anchors, mut done) = (String::with_capacity(original.len()), Vec::new(), 0);
        for at in memchr::memchr3_iter(b'%', b'&', b'\\', original.as_bytes()) {
            if let Some((byte, length)) = escape(&original.as_bytes()[at..]).filter(|_| at >= done) {
                text.push_str(&original[done..at]);
                text.push(byte.into());
                done = at + length;
                anchors.push((text.len() as u32, done as u32));
            }
        }
        Self { text: text + &original[done..], anchors }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        let passed = self.anchors.partition_point(|(anchor, _)| *anchor as usize <= offset);
        self.anchors[..passed].last().map_or(offset, |(anchor, original)| offset + (original - anchor) as usize)
    }
}

/// The byte that an escape at the start of `bytes` stands for, and the escape's length.
pub(super) fn escape(bytes: &[u8]) -> Option<(u8, usize)> {
    const ENTITIES: [(&str, u8); 7] = [
        ("&quot;", b'"'),
        ("&#34;", b'"'),
        ("&apos;", b'\''),
        ("&#39;", b'\''),
        ("&lt;", b'<'),
        ("&gt;", b'>'),
        ("&amp;", b'&'),
    ];
    let ascii =
        |high: &u8, low: &u8| Some((char::from(*high).to_digit(8)? * 16 + char::from(*low).to_digit(16)?) as u8);
    match bytes {
        [b'%', high, low, ..] => Some((ascii(high, low)?, 3)),
        [b'\\', b'u', b'0', b'0', high, low, ..] => Some((ascii(high, low)?, 6)),
        [b'\\', b'n' | b'r', ..] => Some((b'\n', 2)),
        [b'\\', b't', ..] => Some((b'\t', 2)),
        [b'&', ..] => {
            ENTITIES.iter().find(|(name, _)| bytes.starts_with(name.as_bytes())).map(|(name, byte)| (*byte, name.len()))
        }
        _ => None,
    }
}
