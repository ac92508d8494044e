//! The parameters of copies and fills, which a queue and a graph take in the same forms.

use super::abi::{Handle, Pointer, Size};
use super::structs::Triple;
use crate::model::{Buffer, Location, Rectangle, Transfer};
use crate::types::Result;

pub fn at<'a>(pointer: Pointer<'a>, size: Size<'a>) -> Location<'a> {
    Location::Pointer(pointer.span(size))
}

pub fn inside(buffer: Handle<Buffer>, offset: usize, size: usize) -> Result<Location<'static>> {
    Ok(Location::Buffer { buffer: buffer.shared()?, offset, size })
}

/// One side of a rectangular copy: the box's origin, and the pitches of rows and slices.
pub struct Layout(pub Triple, pub usize, pub usize);

impl Layout {
    fn rectangle(&self, extent: Triple) -> Result<Rectangle> {
        Rectangle::new(self.0.0, extent.0, self.1, self.2)
    }

    pub fn inside(&self, buffer: Handle<Buffer>, extent: Triple) -> Result<(Location<'static>, Rectangle)> {
        let rectangle = self.rectangle(extent)?;
        Ok((inside(buffer, 0, rectangle.end)?, rectangle))
    }

    /// # Safety
    ///
    /// The layout and the extent must be those that the runtime passed for the pointer.
    pub unsafe fn at<'a>(&self, pointer: Pointer<'a>, extent: Triple) -> Result<(Location<'a>, Rectangle)> {
        let rectangle = self.rectangle(extent)?;
        // SAFETY: the box ends there.
        Ok((Location::Pointer(unsafe { pointer.first(rectangle.end) }), rectangle))
    }
}

/// Copies a box from `inner` to `outer` or, with `INWARD`, the other way.
pub fn exchange_box<'a, const INWARD: bool>(
    inner: (Location<'a>, Rectangle),
    outer: (Location<'a>, Rectangle),
    Triple(extent): Triple,
) -> Transfer<'a> {
    let (to, from) = if INWARD { (inner, outer) } else { (outer, inner) };
    Transfer::CopyBox { to, from, extent }
}

/// The same for a range.
pub fn exchange<'a, const INWARD: bool>(inner: Location<'a>, outer: Location<'a>) -> Transfer<'a> {
    let (to, from) = if INWARD { (inner, outer) } else { (outer, inner) };
    Transfer::Copy { to, from }
}
