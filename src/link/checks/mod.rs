//! What must hold of a link, whoever makes it.

pub mod by_stock;
pub mod consistency;
pub mod coverage;
pub mod output;
pub mod without_sycl;
