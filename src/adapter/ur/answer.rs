//! The answer to an info query: a number, a string, a handle or a list, as bytes.

use super::abi::{Length, Out, OutArray, handle};
use crate::types::{Result, Shared};

pub struct Answer(Vec<u8>);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Answer {
            fn from(number: $type) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}
numbers!(u8, u32, u64, usize);

impl From<bool> for Answer {
    fn from(truth: bool) -> Self {
        u8::from(truth).into()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::list(text.bytes().chain([0]))
    }
}

impl<T> From<&Shared<T>> for Answer {
    fn from(object: &Shared<T>) -> Self {
        handle(object).into()
    }
}

impl Answer {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    pub fn send(self, room: Length, value: OutArray<u8>, size: Out<usize>) -> Result {
        value.put(room, &self.0)?;
        size.put(self.0.len())
    }
}
