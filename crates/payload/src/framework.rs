//! What each messaging framework writes on a failed message.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
pub enum Framework {
    MassTransit,
}

impl Framework {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What a queue's name alone says about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamedQueue {
    pub framework: &'static str,
    /// The queue that it serves; `None` if it is shared.
    pub source: Option<String>,
    /// Messages wait here for another try; they are not dead.
    pub is_delay: bool,
}

pub fn queue_by_name(name: &str) -> Option<NamedQueue> {
    let source = name.strip_suffix("_error")?;
    Some(NamedQueue { framework: Framework::MassTransit.name(), source: Some(source.into()), is_delay: false })
}
