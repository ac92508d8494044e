//! The bytes of a kernel's arguments, in the form that a launch takes.

use super::{Address, Error, Result};

pub struct ArgumentList {
    values: Vec<Vec<u8>>,
    /// The address of each value. A null follows, so that a driver can refuse a list that is too short.
    addresses: Vec<Address>,
    /// The id of the function whose parameters the values are known to be long enough for.
    checked_for: Option<u64>,
}

impl Default for ArgumentList {
    fn default() -> Self {
        Self { values: Vec::new(), addresses: vec![0], checked_for: None }
    }
}

impl Clone for ArgumentList {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        for (index, value) in self.values.iter().enumerate() {
            copy.set(index, value);
        }
        copy
    }
}

impl ArgumentList {
    pub fn values(&self) -> &[Vec<u8>] {
        &self.values
    }

    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    #[inline]
    pub fn set(&mut self, index: usize, bytes: &[u8]) {
        match self.values.get_mut(index) {
            Some(value) if value.len() == bytes.len() => value.copy_from_slice(bytes),
            _ => self.set_with_new_size(index, bytes),
        }
    }

    #[cold]
    fn set_with_new_size(&mut self, index: usize, bytes: &[u8]) {
        self.values.resize(self.values.len().max(index + 1), Vec::new());
        self.addresses.resize(self.values.len() + 1, 0);
        self.values[index] = bytes.into();
        self.addresses[index] = self.values[index].as_ptr() as Address;
        self.checked_for = None;
    }

    /// Skips the check if the list has passed it for this function, and no size has changed since.
    #[inline]
    pub fn check_once(
        &mut self,
        function: u64,
        parameter_sizes: impl FnOnce() -> Option<Vec<usize>>,
    ) -> Result {
        if self.checked_for != Some(function) {
            self.check(parameter_sizes)?;
            self.checked_for = Some(function);
        }
        Ok(())
    }

    /// Refuses an argument that is too short, since a driver reads as many bytes as the parameter has.
    #[cold]
    pub fn check(&self, parameter_sizes: impl FnOnce() -> Option<Vec<usize>>) -> Result {
        for (index, wanted) in parameter_sizes().into_iter().flatten().enumerate() {
            let given = self.values.get(index).map_or(0, Vec::len);
            if given < wanted {
                let problem = format!("kernel argument {index} takes {wanted} bytes, but was given {given}");
                return Err(Error::Refused(problem));
            }
        }
        Ok(())
    }
}
