//! Reads MessagePack, the format of a code object's metadata.

/// The metadata has five levels.
const DEEPEST: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    Number(usize),
    Text(&'a [u8]),
    Array(Vec<Self>),
    /// Keys and values in turn.
    Map(Vec<Self>),
    /// What we never ask for: nil, a boolean, or a signed or floating-point number.
    Other,
}

impl<'a> Value<'a> {
    pub fn number(&self) -> Option<usize> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    pub fn text(&self) -> Option<&'a [u8]> {
        if let Self::Text(text) = *self { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(items) = self else { return None };
        items.as_chunks().0.iter().find(|[own, _]| own.text() == Some(key.as_bytes())).map(|[_, value]| value)
    }
}

pub fn read(mut bytes: &[u8]) -> Option<Value<'_>> {
    value(&mut bytes, DEEPEST)
}

fn value<'a>(rest: &mut &'a [u8], levels: usize) -> Option<Value<'a>> {
    let tag = usize::from(*rest.split_off_first()?);
    let mut number = |size: usize| {
        Some(rest.split_off(..size)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let length = match tag {
        0x00..=0x7f => return Some(Value::Number(tag)),
        0xcc..=0xcf => return number(1 << (tag - 0xcc)).map(Value::Number),
        0xc0 | 0xc2 | 0xc3 | 0xe0..=0xff => return Some(Value::Other),
        0xca | 0xcb => return number(4 << (tag - 0xca)).map(|_| Value::Other),
        0xd0..=0xd3 => return number(1 << (tag - 0xd0)).map(|_| Value::Other),
        0x80..=0x9f => tag & 0xf,
        0xa0..=0xbf => tag & 0x1f,
        0xc4..=0xc6 => number(1 << (tag - 0xc4))?,
        0xd9..=0xdb => number(1 << (tag - 0xd9))?,
        0xdc..=0xdf => number(2 << (tag & 1))?,
        _ => return None,
    };
    let mut items = |count| (0..count).map(|_| value(rest, levels.checked_sub(1)?)).collect::<Option<_>>();
    match tag {
        0x80..=0x8f | 0xde | 0xdf => items(2 * length).map(Value::Map),
        0x90..=0x9f | 0xdc | 0xdd => items(length).map(Value::Array),
        _ => rest.split_off(..length).map(Value::Text),
    }
}

#[cfg(test)]
mod tests {
    use super::Value::*;
    use super::*;

    #[test]
    fn each_width_of_a_length_or_a_number_is_read() {
        let bytes =
            b"\xdc\0\x06\xcd\x01\x02\xd9\x01a\xdb\0\0\0\x01b\xde\0\x01\xa1k\xc3\xd1\xff\xff\xcb12345678";
        let wanted = vec![Number(258), Text(b"a"), Text(b"b"), Map(vec![Text(b"k"), Other]), Other, Other];
        assert_eq!(read(bytes), Some(Array(wanted)));
        assert!((0..bytes.len()).all(|end| read(&bytes[..end]).is_none()));
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert_eq!(read(&vec![0x91; 1 << 20]), None);
    }
}
