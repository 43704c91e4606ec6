use bytes::Bytes;

/// A header value with its exact type. Floats are kept as bits, so that every NaN survives.
#[derive(Clone, PartialEq)]
pub enum Value {
    Void,
    Bool(bool),
    I8(i8),
    U8(u8),
    I16(i16),
    U16(u16),
    I32(i32),
    U32(u32),
    I64(i64),
    F32(u32),
    F64(u64),
    Decimal {
        scale: u8,
        digits: u32,
    },
    Timestamp(u64),
    Text(Bytes),
    Binary(Bytes),
    Array(Vec<Value>),
    Table(Table),
    /// An array or table nested too deep to open safely, in the broker's own encoding.
    Unopened(Bytes),
}

impl Value {
    pub fn text(text: impl Into<Bytes>) -> Self {
        Self::Text(text.into())
    }

    pub fn as_bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Text(bytes) | Self::Binary(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::I8(number) => Some(number.into()),
            Self::U8(number) => Some(number.into()),
            Self::I16(number) => Some(number.into()),
            Self::U16(number) => Some(number.into()),
            Self::I32(number) => Some(number.into()),
            Self::U32(number) => Some(number.into()),
            Self::I64(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(values) = self { Some(values) } else { None }
    }

    pub fn as_table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }
}

/// Named values in the order they came, repeats included.
#[derive(Clone, Default, PartialEq)]
pub struct Table(pub Vec<(Bytes, Value)>);

impl Table {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Removes every entry of that name, and returns the first.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let first = self.0.iter().position(|(key, _)| key == name)?;
        let (_, value) = self.0.remove(first);
        self.0.retain(|(key, _)| key != name);
        Some(value)
    }

    pub fn set(&mut self, name: &'static str, value: Value) {
        self.remove(name);
        self.0.push((name.into(), value));
    }
}

impl<const N: usize> From<[(&'static str, Value); N]> for Table {
    fn from(entries: [(&'static str, Value); N]) -> Self {
        Self(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}
