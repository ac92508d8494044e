//! An image's property sets, and the text form in which the offload wrapper takes them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

/// The names of the sets.
pub mod set {
    pub const ASSERT_USED: &str = "SYCL/assert used";
    pub const DEVICE_GLOBALS: &str = "SYCL/device globals";
    pub const EXPORTED: &str = "SYCL/exported symbols";
    pub const HOST_PIPES: &str = "SYCL/host pipes";
    pub const IMPORTED: &str = "SYCL/imported symbols";
    pub const KERNEL_NAMES: &str = "SYCL/kernel names";
    pub const LIBRARY_MASK: &str = "SYCL/devicelib req mask";
    pub const LIBRARY_METADATA: &str = "SYCL/devicelib metadata";
    pub const MISC: &str = "SYCL/misc properties";
    pub const OMITTED_ARGUMENTS: &str = "SYCL/kernel param opt";
    pub const PROGRAM_METADATA: &str = "SYCL/program metadata";
    pub const REGISTERED_KERNELS: &str = "SYCL/registered kernels";
    pub const REQUIREMENTS: &str = "SYCL/device requirements";
    pub const SCRATCH_ARGUMENT: &str = "SYCL/implicit local arg";
    pub const SPEC_CONSTANTS: &str = "SYCL/specialization constants";
    pub const SPEC_DEFAULTS: &str = "SYCL/specialization constants default values";
    pub const VIRTUAL_FUNCTIONS: &str = "SYCL/virtual functions";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Number(u32),
    Bits { count: u64, bytes: Vec<u8> },
}

impl Value {
    pub const FLAG: Self = Self::Number(1);

    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self::Bits { count: 8 * bytes.len() as u64, bytes }
    }

    pub fn numbers(numbers: impl IntoIterator<Item = u32>) -> Self {
        Self::bytes(numbers.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }

    pub fn bits(bits: &[bool]) -> Self {
        let pack = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        Self::Bits { count: bits.len() as u64, bytes: bits.chunks(8).map(pack).collect() }
    }

    /// Reads the stored form of bits: their count in eight bytes, then the bits.
    pub fn from_stored(stored: &[u8]) -> Option<Self> {
        let (count, bytes) = stored.split_first_chunk()?;
        let count = u64::from_le_bytes(*count);
        Some(Self::Bits { count, bytes: bytes.get(..count.div_ceil(8) as usize)?.to_vec() })
    }

    pub fn as_bits(&self) -> Vec<bool> {
        let Self::Bits { count, bytes } = self else { return Vec::new() };
        bytes
            .iter()
            .flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1))
            .take(*count as usize)
            .collect()
    }

    pub fn as_numbers(&self) -> Vec<u32> {
        match self {
            Self::Number(number) => vec![*number],
            Self::Bits { bytes, .. } => bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        }
    }
}

/// Sets by name. Within a set the order counts: it is the layout of specialization constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Properties(pub BTreeMap<String, Vec<(String, Value)>>);

impl Properties {
    /// The set, which is written from now on even if it stays empty.
    pub fn open(&mut self, set: &str) -> &mut Vec<(String, Value)> {
        self.0.entry(set.to_owned()).or_default()
    }

    pub fn add(&mut self, set: &str, key: impl Into<String>, value: Value) {
        self.open(set).push((key.into(), value));
    }

    pub fn entries(&self, set: &str) -> &[(String, Value)] {
        self.0.get(set).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, set: &str, key: &str) -> Option<&Value> {
        self.entries(set).iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (mut properties, mut set) = (Self::default(), None);
        for line in text.lines() {
            if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                properties.open(name);
                set = Some(name);
                continue;
            }
            let entry = line.split_once('=').and_then(|(key, value)| {
                let value = match value.split_once('|')? {
                    ("1", number) => Value::Number(number.parse().ok()?),
                    ("2", text) => Value::from_stored(&decode(text)?)?,
                    _ => return None,
                };
                Some((key, value))
            });
            let Some((key, value)) = entry else { bail!("'{line}' is not a property") };
            properties.add(set.context("a property comes before any set")?, key, value);
        }
        Ok(properties)
    }
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (set, entries) in &self.0 {
            writeln!(f, "[{set}]")?;
            for (key, value) in entries {
                match value {
                    Value::Number(number) => write!(f, "{key}=1|{number}")?,
                    Value::Bits { count, bytes } => {
                        write!(f, "{key}=2|{}", encode(&[&count.to_le_bytes()[..], bytes].concat()))?;
                    }
                }
                f.write_char('\n')?;
            }
        }
        Ok(())
    }
}

// Base64's alphabet, but least significant bit first and without padding.
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn encode(bytes: &[u8]) -> String {
    let digits = bytes.chunks(3).flat_map(|chunk| {
        let number = chunk.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte));
        (0..=chunk.len()).map(move |digit| char::from(ALPHABET[number >> (6 * digit) & 63]))
    });
    digits.collect()
}

fn decode(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for chunk in text.as_bytes().chunks(4) {
        let number = chunk.iter().rev().try_fold(0, |number: usize, digit| {
            Some(number << 6 | ALPHABET.iter().position(|known| known == digit)?)
        })?;
        bytes.extend(&number.to_le_bytes()[..chunk.len() - 1]);
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn writes_what_the_wrapper_reads() {
        let mut properties = Properties::default();
        let values = [Value::bytes(""), Value::numbers([6]), Value::bytes("dg"), Value::bits(&[true, false])];
        values.into_iter().chain([Value::FLAG]).for_each(|value| properties.add("s", "k", value));
        let expected =
            "[s]\nk=2|AAAAAAAAAAA\nk=2|gAAAAAAAAAgBAAAA\nk=2|QAAAAAAAAAAZnB\nk=2|CAAAAAAAAAQA\nk=1|1\n";
        assert_eq!(properties.to_string(), expected);
    }

    fn value() -> impl Strategy<Value = Value> {
        prop_oneof![
            any::<u32>().prop_map(Value::Number),
            any::<Vec<u8>>().prop_map(Value::bytes),
            any::<Vec<bool>>().prop_map(|bits| Value::bits(&bits)),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn sets_survive_a_round_trip(
            sets in prop::collection::btree_map("[a-z /]{1,9}", prop::collection::vec(("[a-z_@]{1,9}", value()), 0..4), 0..4),
        ) {
            let properties = Properties(sets);
            prop_assert_eq!(Properties::parse(&properties.to_string()).unwrap(), properties);
        }

        #[test]
        fn any_value_is_refused_or_stable(digits in "[A-Za-z0-9+/=]{0,24}") {
            if let Ok(parsed) = Properties::parse(&format!("[s]\nk=2|{digits}")) {
                prop_assert_eq!(Properties::parse(&parsed.to_string()).unwrap(), parsed);
            }
        }
    }
}
