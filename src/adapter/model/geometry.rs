//! Divides a range into work-groups. Dimension 0 is x, the one that varies fastest.

use std::array;

use crate::backend;
use crate::types::{Error, Result, Shape, ensure};

/// Groups of this size keep every GPU full, and stream memory faster than the largest do.
const GOOD_SIZE: usize = 256;
/// From here on, the last word of an offset starts the description of a range. The post-link's `ranges.ll` reads it.
const DESCRIBED: usize = 0xFC00_0000;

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

/// How a kernel can run on a grid that does not match its range. The post-link finds that out.
#[derive(Clone, Copy, Default)]
pub struct Abilities(pub usize);

impl Abilities {
    /// It takes its range as an argument, and covers that on any grid.
    const TAKES_ANY_GRID: usize = 1;
    /// It cannot tell one row of work-groups from another.
    const IGNORES_ROWS: usize = 2;
    /// Its twin can run on a grid whose rows are counted through y and z.
    const FOLDS: usize = 4;
    /// Its twin can run with spare work-items in the last work-groups.
    const PADS: usize = 8;

    fn has(self, any: usize) -> bool {
        self.0 & any != 0
    }
}

/// What a kernel's attributes say of its work-groups.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub required: Option<[usize; 3]>,
    pub largest: Option<[usize; 3]>,
    pub largest_total: Option<usize>,
    pub sub_group: Option<usize>,
    pub abilities: Abilities,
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
    pub abilities: Abilities,
}

/// The launch that covers a range.
#[derive(Clone, Copy)]
pub struct Cover {
    pub shape: Shape,
    /// The last argument of the kernel's twin, if that is to run: the offset, or a description of the range.
    pub twin: Option<[u32; 3]>,
}

impl Limits {
    /// For a range that is not empty.
    pub fn cover(&self, range: &NdRange) -> Result<Cover> {
        let NdRange { offset, global, .. } = *range;
        // An offset takes the place of a description.
        let abilities = if offset == [0; 3] { self.abilities } else { Abilities::default() };
        let block = match range.local.or(self.required) {
            Some(local) => self.check(global, local)?,
            None if abilities.has(Abilities::TAKES_ANY_GRID | Abilities::PADS) => self.choose_freely(global),
            None => self.choose(global),
        };
        let mut grid: [usize; 3] = array::from_fn(|axis| global[axis].div_ceil(block[axis]));
        let [x, y, z] = array::from_fn(|axis| grid[axis] * block[axis] - global[axis]);
        let mut words = if x + y + z == 0 { offset } else { [0, 0, DESCRIBED | z << 20 | y << 10 | x] };
        if abilities.has(Abilities::TAKES_ANY_GRID) {
            (grid, words) = (array::from_fn(|axis| grid[axis].min(self.grid[axis])), [0; 3]);
        } else if abilities.has(Abilities::FOLDS)
            && let Some(folded) = self.folded(global, grid)
        {
            (grid, words) = (folded, [grid[1], grid[2], words[2] | DESCRIBED]);
        }
        self.check_grid(range, grid)?;
        if offset.iter().any(|&axis| u32::try_from(axis).is_err()) || offset[2] >= DESCRIBED {
            return Err(Error::Refused(format!("a global offset must be less than {DESCRIBED}")));
        }
        let narrow = |sizes: [usize; 3]| sizes.map(|size| size as u32);
        let twin = (words != [0; 3]).then(|| narrow(words));
        Ok(Cover { shape: Shape { grid: narrow(grid), block: narrow(block) }, twin })
    }

    /// Two ranges to launch in place of one that is too tall, for a kernel that cannot tell.
    pub fn halves(&self, range: &NdRange) -> Option<[NdRange; 2]> {
        let local = range.local.or(self.required).unwrap_or([1; 3]);
        self.check(range.global, local).ok().filter(|_| self.abilities.has(Abilities::IGNORES_ROWS))?;
        let axis = (1..3).find(|&axis| range.global[axis] / local[axis] > self.grid[axis])?;
        let mut halves = [*range; 2];
        halves[0].global[axis] = range.global[axis] / local[axis] / 2 * local[axis];
        halves[1].global[axis] -= halves[0].global[axis];
        Some(halves)
    }

    fn check(&self, global: [usize; 3], local: [usize; 3]) -> Result<[usize; 3]> {
        let fits = |axis: usize| local[axis] <= self.block[axis] && global[axis].is_multiple_of(local[axis]);
        let allowed = (0..3).all(fits) && self.required.is_none_or(|required| required == local);
        ensure(allowed && total(local) <= self.threads, Error::WorkGroupSize)?;
        ensure(total(local) <= self.threads_with_registers, Error::TooManyRegisters)?;
        Ok(local)
    }

    fn check_grid(&self, range: &NdRange, grid: [usize; 3]) -> Result {
        match (0..3).find(|&axis| grid[axis] > self.grid[axis]) {
            None => Ok(()),
            Some(_) if range.local.is_some() && self.required.is_none() => Err(Error::TooManyWorkGroups),
            // To word `TooManyWorkGroups`, the runtime divides by the launch's work-group size, which may be
            // absent here. So we word it ourselves.
            Some(axis) => Err(Error::Refused(format!(
                "the range makes {} work-groups in one dimension, and {} allows this kernel {}",
                grid[axis],
                backend::NAME,
                self.grid[axis]
            ))),
        }
    }

    /// A grid with a row for each of a taller one's, whose y gets a whole number of bits in the row's number.
    fn folded(&self, global: [usize; 3], [x, y, z]: [usize; 3]) -> Option<[usize; 3]> {
        let rows = (z - 1).checked_mul(y.checked_next_power_of_two()?)?.checked_add(y)?;
        let layers = rows.div_ceil(self.grid[1]);
        let is_tall = y > self.grid[1] || z > self.grid[2];
        let fits = layers <= self.grid[2] && global[1].max(global[2]) <= 1 << 31;
        (is_tall && fits).then(|| [x, rows.div_ceil(layers), layers])
    }

    /// A size that divides the range exactly, and that keeps the grid within its limits if any does.
    pub fn choose(&self, global: [usize; 3]) -> [usize; 3] {
        let least = array::from_fn(|axis| {
            let mut sizes = global[axis].div_ceil(self.grid[axis])..=self.block[axis];
            sizes.find(|&size| global[axis].is_multiple_of(size)).unwrap_or(1)
        });
        let least = if total(least) <= self.threads_with_registers { least } else { [1; 3] };
        let usual = self.grow(global, least, GOOD_SIZE.min(self.threads_with_registers));
        if self.is_good(global, usual) {
            return usual;
        }
        let large = self.grow(global, least, self.threads_with_registers);
        // Groups of one sub-group or less leave a compute unit half empty.
        if total(usual) <= self.sub_group_size || self.is_good(global, large) { large } else { usual }
    }

    /// A size that need not divide the range.
    fn choose_freely(&self, global: [usize; 3]) -> [usize; 3] {
        let (exact, mut room) = (self.choose(global), GOOD_SIZE.min(self.threads_with_registers));
        if self.is_good(global, exact) && total(exact) <= 2 * GOOD_SIZE {
            return exact;
        }
        array::from_fn(|axis| {
            let most = room.min(self.block[axis]);
            let even = global[axis].div_ceil(global[axis].div_ceil(most));
            let is_cut = axis == 0 && even < global[axis];
            let size = if is_cut { even.next_multiple_of(self.sub_group_size).min(most) } else { even };
            room /= size;
            size
        })
    }

    /// Whether sub-groups are nearly full, read neighbouring addresses, and come several to a group.
    fn is_good(&self, global: [usize; 3], local: [usize; 3]) -> bool {
        let (width, items) = (self.sub_group_size, total(local));
        let has_long_rows = local[0] == global[0] || local[0].is_multiple_of(width) || local[0] > 4 * width;
        local == global
            || has_long_rows && items >= GOOD_SIZE / 2 && items * 9 >= items.next_multiple_of(width) * 8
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

    fn limits(abilities: usize) -> Limits {
        Limits {
            required: None,
            block: [1024, 1024, 64],
            grid: [i32::MAX as usize, 65535, 65535],
            sub_group_size: 32,
            threads: 1024,
            threads_with_registers: 640,
            abilities: Abilities(abilities),
        }
    }

    fn cover(abilities: usize, global: [usize; 3], local: Option<[usize; 3]>) -> Result<Cover> {
        limits(abilities).cover(&NdRange { offset: [0; 3], global, local })
    }

    #[test]
    fn chooses_full_groups_that_divide_the_range() {
        for (global, local) in [
            ([1 << 28, 1, 1], [256, 1, 1]),
            ([960, 960, 1], [192, 1, 1]),
            ([1000, 1, 1], [250, 1, 1]),
            ([257 * 3, 1, 1], [257, 1, 1]),
            ([514, 4096, 1], [514, 1, 1]),
            ([7, 1, 1], [7, 1, 1]),
            ([3, 1000, 1], [3, 50, 1]),
            ([7681, 512, 1], [1, 256, 1]),
            ([4, 4, 4096], [4, 4, 16]),
            ([1024, 100_000, 1], [128, 2, 1]),
        ] {
            assert_eq!(limits(0).choose(global), local, "{global:?}");
        }
        assert!(matches!(cover(0, [1, 65537, 1], None), Err(Error::Refused(_))));
    }

    #[test]
    fn pads_only_a_range_without_a_good_divisor() {
        for (global, block, excess) in [
            ([4096, 100, 1], [256, 1, 1], None),
            ([1021, 100, 1], [256, 1, 1], Some(3)),
            ([1028, 100, 1], [224, 1, 1], Some(92)),
            ([3, 1009, 1], [3, 85, 1], Some(11 << 10)),
        ] {
            let Cover { shape, twin } = cover(Abilities::PADS, global, None).unwrap();
            assert_eq!((shape.block, twin), (block, excess.map(|bits| [0, 0, DESCRIBED as u32 | bits])));
        }
    }

    /// The range that a twin would see, after a check that the grid has a work-group for its last work-item.
    fn described(Cover { shape, twin }: Cover) -> [usize; 3] {
        let ([x, y, z], block) = (shape.grid.map(|it| it as usize), shape.block.map(|it| it as usize));
        let [rows, layers, excess] = twin.unwrap_or_default().map(|word| word as usize);
        let groups = if rows == 0 { [x, y, z] } else { [x, rows, layers] };
        assert!(y.max(z) <= 65535 && total(block) <= 640);
        assert!(rows == 0 || (layers - 1) * rows.next_power_of_two() + rows <= y * z);
        let excess = [excess & 1023, excess >> 10 & 1023, excess >> 20 & 63];
        array::from_fn(|axis| groups[axis] * block[axis] - excess[axis])
    }

    #[test]
    fn every_range_is_covered_exactly() {
        let sizes = [1, 2, 3, 31, 64, 100, 257, 1023, 4096, 65535, 65536, 65537, 131_074, 3_000_017];
        for index in 0..sizes.len().pow(3) {
            let global = [0, 1, 2].map(|axis| sizes[index / sizes.len().pow(axis) % sizes.len()]);
            let (folds, pads) = (Abilities::FOLDS, Abilities::FOLDS | Abilities::PADS);
            for (abilities, local) in [(0, None), (folds, None), (pads, None), (pads, Some([1; 3]))] {
                match cover(abilities, global, local) {
                    Ok(cover) => assert_eq!(described(cover), global),
                    Err(_) if abilities == 0 => assert!(global[1].max(global[2]) > 65536, "{global:?}"),
                    Err(_) => assert!(global[1] * global[2] > 1 << 30, "{global:?}"),
                }
            }
            assert!(cover(Abilities::TAKES_ANY_GRID, global, None).is_ok_and(|it| it.twin.is_none()));
        }
    }

    #[test]
    fn a_kernel_that_ignores_rows_runs_in_halves() {
        let range = NdRange { offset: [0; 3], global: [8, 65537 * 2, 1], local: Some([8, 2, 1]) };
        let rows = |abilities| limits(abilities).halves(&range).map(|halves| halves.map(|it| it.global[1]));
        assert_eq!([rows(Abilities::IGNORES_ROWS), rows(0)], [Some([65536, 65538]), None]);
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
            assert_eq!(cover(0, global, Some(local)).err(), Some(error));
        }
    }
}
