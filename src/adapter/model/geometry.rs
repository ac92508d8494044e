//! Divides a range into work-groups. Dimension 0 is x, the one that varies fastest.

use std::array;

use crate::backend;
use crate::types::{Error, Result, ensure};

/// Groups of this size keep every GPU full, and stream memory faster than the largest do.
const GOOD_SIZE: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub struct NdRange {
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

impl NdRange {
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }
}

/// What a kernel's attributes say of its work-groups.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub required: Option<[usize; 3]>,
    pub largest: Option<[usize; 3]>,
    pub largest_total: Option<usize>,
    pub sub_group: Option<usize>,
}

/// What one kernel can have on one device.
#[derive(Clone, Copy)]
pub struct Limits {
    pub required: Option<[usize; 3]>,
    pub block: [usize; 3],
    pub grid: [usize; 3],
    pub sub_group_size: usize,
    pub threads: usize,
    /// At most `threads`; less if the kernel needs many registers.
    pub threads_with_registers: usize,
}

impl Limits {
    /// The work-group size for a range that is not empty.
    pub fn work_group(&self, range: &NdRange) -> Result<[usize; 3]> {
        match range.local.or(self.required) {
            Some(local) => {
                self.check(range.global, local)?;
                Ok(local)
            }
            None => self.choose(range.global),
        }
    }

    fn check(&self, global: [usize; 3], local: [usize; 3]) -> Result {
        let fits = |axis: usize| local[axis] <= self.block[axis] && global[axis].is_multiple_of(local[axis]);
        let allowed = (0..3).all(fits) && self.required.is_none_or(|required| required == local);
        ensure(allowed && total(local) <= self.threads, Error::WorkGroupSize)?;
        ensure(total(local) <= self.threads_with_registers, Error::TooManyRegisters)?;
        match (0..3).find(|&axis| global[axis] / local[axis] > self.grid[axis]) {
            None => Ok(()),
            // To word `TooManyWorkGroups`, the runtime divides by the launch's work-group size, which may be
            // absent here. So we word it ourselves.
            Some(axis) if self.required.is_some() => Err(Error::Refused(format!(
                "the kernel's required work-group size makes {} work-groups in one dimension, and {} allows {}",
                global[axis] / local[axis],
                backend::NAME,
                self.grid[axis]
            ))),
            Some(_) => Err(Error::TooManyWorkGroups),
        }
    }

    /// A kernel has no test for the range's end, so each size must divide the range exactly.
    fn choose(&self, global: [usize; 3]) -> Result<[usize; 3]> {
        let least = array::from_fn(|axis| {
            let mut sizes = global[axis].div_ceil(self.grid[axis])..=self.block[axis];
            sizes.find(|&size| global[axis].is_multiple_of(size)).unwrap_or(0)
        });
        if !(1..=self.threads_with_registers).contains(&total(least)) {
            let ([x, y, z], most) = (global, self.grid[1]);
            return Err(Error::Refused(format!(
                "no work-group size divides the range {{{z}, {y}, {x}}} into a grid that {} can launch; \
                 all dimensions but the last are limited to {most} work-groups",
                backend::NAME
            )));
        }
        let good = self.grow(global, least, GOOD_SIZE.min(self.threads_with_registers));
        // Groups of one sub-group or less leave a compute unit half empty.
        let is_poor = total(good) <= self.sub_group_size && good != global;
        Ok(if is_poor { self.grow(global, least, self.threads_with_registers) } else { good })
    }

    /// Widens `local` towards `target` work-items, along x first, where neighbours share cache lines.
    fn grow(&self, global: [usize; 3], mut local: [usize; 3], target: usize) -> [usize; 3] {
        for axis in 0..3 {
            let room = (target * local[axis] / total(local)).min(self.block[axis]).min(global[axis]);
            let divides = |size: &usize| global[axis].is_multiple_of(*size);
            let whole_sub_groups =
                (4..=room / self.sub_group_size).rev().map(|count| count * self.sub_group_size);
            let mut sizes = whole_sub_groups.chain((1..=room).rev()).filter(|&size| size >= local[axis]);
            local[axis] = sizes.find(divides).unwrap_or(local[axis]);
        }
        local
    }
}

fn total(size: [usize; 3]) -> usize {
    size.iter().product()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        required: None,
        block: [1024, 1024, 64],
        grid: [i32::MAX as usize, 65535, 65535],
        sub_group_size: 32,
        threads: 1024,
        threads_with_registers: 640,
    };

    #[test]
    fn chooses_full_groups_that_divide_the_range() {
        for (global, local) in [
            ([1 << 28, 1, 1], [256, 1, 1]),
            ([960, 960, 1], [192, 1, 1]),
            ([1000, 1, 1], [250, 1, 1]),
            ([257 * 3, 1, 1], [257, 1, 1]),
            ([7, 1, 1], [7, 1, 1]),
            ([3, 1000, 1], [3, 50, 1]),
            ([7681, 512, 1], [1, 256, 1]),
            ([4, 4, 4096], [4, 4, 16]),
            ([1024, 100_000, 1], [128, 2, 1]),
        ] {
            assert_eq!(LIMITS.choose(global), Ok(local), "{global:?}");
        }
        assert!(matches!(LIMITS.choose([1, 65537, 1]), Err(Error::Refused(_))));
    }

    #[test]
    fn every_choice_is_within_the_limits() {
        let sizes = [1, 2, 3, 31, 64, 100, 257, 1023, 4096, 65535, 65536, 131_074, 3_000_000];
        for index in 0..sizes.len().pow(3) {
            let global = [0, 1, 2].map(|axis| sizes[index / sizes.len().pow(axis) % sizes.len()]);
            match LIMITS.choose(global) {
                Ok(local) => assert_eq!(LIMITS.check(global, local), Ok(()), "{global:?} {local:?}"),
                Err(_) => assert!(global[1].max(global[2]) > 65536, "{global:?}"),
            }
        }
    }

    #[test]
    fn names_the_limit_that_a_given_size_breaks() {
        for (global, local, error) in [
            ([10, 1, 1], [3, 1, 1], Error::WorkGroupSize),
            ([10, 1, 1], [0, 1, 1], Error::WorkGroupSize),
            ([64, 64, 1], [64, 64, 1], Error::WorkGroupSize),
            ([1024, 1, 1], [1024, 1, 1], Error::TooManyRegisters),
            ([1, 65536, 1], [1, 1, 1], Error::TooManyWorkGroups),
        ] {
            assert_eq!(LIMITS.check(global, local), Err(error));
        }
    }
}
