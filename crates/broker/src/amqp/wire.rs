//! AMQP's field types, as RabbitMQ reads and writes them.

use bytes::{Buf, BufMut, Bytes};
use dlqw_domain::message::{Table, Value};

/// Deeper tables stay in their encoding, so that no header can overflow a stack.
const DEEPEST: u8 = 32;

/// Each method gives `None` for input that ends early.
pub struct Fields(pub Bytes);

impl Fields {
    pub fn u8(&mut self) -> Option<u8> {
        self.0.try_get_u8().ok()
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.0.try_get_u16().ok()
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.0.try_get_u32().ok()
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.0.try_get_u64().ok()
    }

    fn take(&mut self, length: usize) -> Option<Bytes> {
        (length <= self.0.len()).then(|| self.0.split_to(length))
    }

    pub fn short(&mut self) -> Option<Bytes> {
        let length = self.u8()?;
        self.take(length.into())
    }

    pub fn long(&mut self) -> Option<Bytes> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn table(&mut self) -> Option<Table> {
        self.nested_table(0)
    }

    fn nested_table(&mut self, depth: u8) -> Option<Table> {
        let mut fields = Self(self.long()?);
        let mut entries = Vec::with_capacity(fields.0.len().min(12));
        while !fields.0.is_empty() {
            entries.push((fields.short()?, fields.value(depth)?));
        }
        Some(Table(entries))
    }

    fn value(&mut self, depth: u8) -> Option<Value> {
        if depth >= DEEPEST && matches!(self.0.first()?, b'A' | b'F') {
            let length = u32::from_be_bytes(self.0.get(1..5)?.try_into().ok()?);
            return self.take(5 + length as usize).map(Value::Unopened);
        }
        Some(match self.u8()? {
            b'V' => Value::Void,
            b't' => Value::Bool(self.u8()? != 0),
            b'b' => Value::I8(self.u8()? as i8),
            b'B' => Value::U8(self.u8()?),
            b's' => Value::I16(self.u16()? as i16),
            b'u' => Value::U16(self.u16()?),
            b'I' => Value::I32(self.u32()? as i32),
            b'i' => Value::U32(self.u32()?),
            b'l' | b'L' => Value::I64(self.u64()? as i64),
            b'f' => Value::F32(self.u32()?),
            b'd' => Value::F64(self.u64()?),
            b'D' => Value::Decimal { scale: self.u8()?, digits: self.u32()? },
            b'T' => Value::Timestamp(self.u64()?),
            b'S' => Value::Text(self.long()?),
            b'x' => Value::Binary(self.long()?),
            b'F' => Value::Table(self.nested_table(depth + 1)?),
            b'A' => {
                let (mut fields, mut values) = (Self(self.long()?), Vec::new());
                while !fields.0.is_empty() {
                    values.push(fields.value(depth + 1)?);
                }
                Value::Array(values)
            }
            _ => return None,
        })
    }
}

/// A frame in the making.
#[derive(Default)]
pub struct Out {
    pub bytes: Vec<u8>,
    /// A short string was longer than 255 bytes, so this must not be sent.
    pub overflowed: bool,
}

impl Out {
    pub fn u8(&mut self, number: u8) -> &mut Self {
        self.bytes.put_u8(number);
        self
    }

    pub fn u16(&mut self, number: u16) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn u32(&mut self, number: u32) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn u64(&mut self, number: u64) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn short(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        let text = text.as_ref();
        self.overflowed |= text.len() > 255;
        self.u8(text.len() as u8).raw(text)
    }

    pub fn long(&mut self, text: &[u8]) -> &mut Self {
        self.u32(text.len() as u32).raw(text)
    }

    /// Writes the content behind its length.
    pub fn sized(&mut self, content: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.u32(0).bytes.len();
        content(self);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_be_bytes());
        self
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.sized(|out| table.0.iter().for_each(|(name, value)| out.short(name).value(value)))
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Void => self.u8(b'V'),
            Value::Bool(flag) => self.u8(b't').u8((*flag).into()),
            Value::I8(number) => self.u8(b'b').u8(*number as u8),
            Value::U8(number) => self.u8(b'B').u8(*number),
            Value::I16(number) => self.u8(b's').u16(*number as u16),
            Value::U16(number) => self.u8(b'u').u16(*number),
            Value::I32(number) => self.u8(b'I').u32(*number as u32),
            Value::U32(number) => self.u8(b'i').u32(*number),
            Value::I64(number) => self.u8(b'l').u64(*number as u64),
            Value::F32(bits) => self.u8(b'f').u32(*bits),
            Value::F64(bits) => self.u8(b'd').u64(*bits),
            Value::Decimal { scale, digits } => self.u8(b'D').u8(*scale).u32(*digits),
            Value::Timestamp(seconds) => self.u8(b'T').u64(*seconds),
            Value::Text(bytes) => self.u8(b'S').long(bytes),
            Value::Binary(bytes) => self.u8(b'x').long(bytes),
            Value::Table(table) => self.u8(b'F').table(table),
            Value::Array(values) => self.u8(b'A').sized(|out| values.iter().for_each(|value| out.value(value))),
            Value::Unopened(encoded) => self.raw(encoded),
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn encoded(table: &Table) -> Bytes {
        let mut out = Out::default();
        out.table(table);
        out.bytes.into()
    }

    /// `Value` has no `Debug`, so the strategy yields encoded values.
    fn any_value() -> impl Strategy<Value = Vec<u8>> {
        let fixed = |kinds: &'static [u8], size| {
            (prop::sample::select(kinds), prop::collection::vec(any::<u8>(), size))
                .prop_map(|(kind, bytes)| [vec![kind], bytes].concat())
        };
        let sized = |kind, bytes: Vec<u8>| [&[kind][..], &(bytes.len() as u32).to_be_bytes(), &bytes].concat();
        let leaf = prop_oneof![
            fixed(b"V", 0),
            fixed(b"bB", 1),
            fixed(b"su", 2),
            fixed(b"Iif", 4),
            fixed(b"D", 5),
            fixed(b"ldT", 8),
            any::<Vec<u8>>().prop_map(move |bytes| sized(b'S', bytes)),
            any::<Vec<u8>>().prop_map(move |bytes| sized(b'x', bytes)),
        ];
        leaf.prop_recursive(4, 32, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(move |values| sized(b'A', values.concat())),
                inner.prop_map(move |value| sized(b'F', [vec![1, 0xff], value].concat())),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_value_comes_back_byte_for_byte(value in any_value()) {
            let mut out = Out::default();
            out.sized(|out| { out.short("name").raw(&value); });
            let table = Fields(out.bytes.clone().into()).table().unwrap();
            prop_assert_eq!(encoded(&table), out.bytes);
        }

        #[test]
        fn a_value_that_is_cut_short_is_refused(value in any_value(), cut in any::<prop::sample::Index>()) {
            let short = Bytes::copy_from_slice(&value[..cut.index(value.len())]);
            prop_assert!(Fields(short).value(0).is_none());
        }
    }

    #[test]
    fn ten_thousand_levels_survive_unopened() {
        let mut out = Out::default();
        out.sized(|out| {
            out.short("deep");
            (0..10_000).rev().for_each(|level| _ = out.u8(b'A').u32(level * 5));
        });
        let table = Fields(out.bytes.clone().into()).table().unwrap();
        assert_eq!(encoded(&table), out.bytes);
    }
}
