//! How a symbol takes part in a link.

use serde::{Deserialize, Serialize};

use super::llvm::{Linkage, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    Undefined,
    /// Undefined, and allowed to stay so.
    Optional,
    Local,
    /// Every definition is meant to be the same, as with an inline function.
    OneDefinition,
    Weak,
    Strong,
}

impl Binding {
    pub fn of(global: Value) -> Self {
        match global.linkage() {
            Linkage::EXTERNAL_WEAK => Self::Optional,
            _ if global.is_declaration() => Self::Undefined,
            Linkage::INTERNAL | Linkage::PRIVATE => Self::Local,
            Linkage::LINK_ONCE_ODR | Linkage::WEAK_ODR | Linkage::AVAILABLE_EXTERNALLY => Self::OneDefinition,
            Linkage::EXTERNAL => Self::Strong,
            _ => Self::Weak,
        }
    }

    /// Whether other objects can use the definition.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::OneDefinition | Self::Weak | Self::Strong)
    }
}
