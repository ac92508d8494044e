//! An inspection as text. A part with nothing to say is left out.

use std::fmt;

use indicatif::HumanBytes;

use super::Inspection;
use super::details::{ImageDetails, Kernel};
use crate::link::checks::consistency::NO_PARAMETER;
use crate::support::table;

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.images.is_empty() {
            return writeln!(f, "No SYCL device code");
        }
        writeln!(f, "Targets: {}", self.targets.join(", "))?;
        let images = self.images.iter().enumerate();
        section(
            f,
            &["Image", "Target", "Format", "Size", "Kernels", "In", "Requires"],
            images.clone().map(image_row),
        )?;

        let by_target =
            |first| [first].into_iter().chain(self.targets.iter().map(String::as_str)).collect::<Vec<_>>();
        section(
            f,
            &by_target("Kernel"),
            self.kernels.iter().map(|kernel| self.row(kernel, |at, _| format!("image {at}"))),
        )?;

        let header = ["Resources of", "Target", "Registers", "Spills", "Scratch per item", "Local per group"];
        section(f, &header, self.kernels.iter().flat_map(|kernel| self.resource_rows(kernel)))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "\n{note}"))?;

        let position = |kernel: &Kernel, image: &ImageDetails| {
            image.scratch_arguments.get(&kernel.symbol).copied().filter(|&at| at != NO_PARAMETER)
        };
        let with_scratch = self
            .kernels
            .iter()
            .filter(|kernel| kernel.images.iter().any(|&at| position(kernel, &self.images[at]).is_some()));
        let positions = with_scratch.map(|kernel| {
            self.row(kernel, |_, image| position(kernel, image).map_or("none".into(), |at| at.to_string()))
        });
        section(f, &by_target("Scratch argument of"), positions)?;

        let header =
            ["Specialization constant", "Image", "Offset", "Size", "Default", "Members (id@offset:size)"];
        section(f, &header, images.flat_map(constant_rows))?;
        self.write_faults(f)
    }
}

impl Inspection {
    /// The kernel's name, then for each target what `describe` says of its images.
    fn row(&self, kernel: &Kernel, describe: impl Fn(usize, &ImageDetails) -> String) -> Vec<String> {
        let entry = |target: &String| {
            let own = kernel.images.iter().filter(|&&at| self.images[at].targets.contains(target));
            let own: Vec<String> = own.map(|&at| describe(at, &self.images[at])).collect();
            if own.is_empty() { "MISSING".into() } else { own.join(", ") }
        };
        [kernel.name.clone()].into_iter().chain(self.targets.iter().map(entry)).collect()
    }

    fn resource_rows(&self, kernel: &Kernel) -> impl Iterator<Item = Vec<String>> {
        let all = kernel.images.iter().flat_map(|&at| &self.images[at].resources);
        all.filter(|own| own.kernel == kernel.symbol).map(|own| {
            let scalar = own.scalar_registers.map(|count| format!(" vector, {count} scalar"));
            vec![
                kernel.name.clone(),
                own.target.clone(),
                format!("{}{}", own.registers, scalar.unwrap_or_default()),
                own.spills.map_or("unknown".into(), |spills| spills.to_string()),
                format!("{} B", own.scratch_bytes),
                format!("{} B", own.local_bytes),
            ]
        })
    }

    fn write_faults(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.faults.is_empty() {
            return Ok(());
        }
        writeln!(f)?;
        for fault in &self.faults {
            let title = if fault.certain { "Mixed-build fault" } else { "Possible mixed-build fault" };
            writeln!(f, "{title}: {}", fault.message)?;
        }
        writeln!(f, "The runtime keeps one position for all targets, so a launch can corrupt memory.")?;
        writeln!(f, "Compile and link again with sycl-clang++.")
    }
}

fn section(f: &mut fmt::Formatter, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> fmt::Result {
    let mut rows = rows.peekable();
    if rows.peek().is_none() { Ok(()) } else { write!(f, "\n{}", table::render(header, rows)) }
}

fn image_row((position, image): (usize, &ImageDetails)) -> Vec<String> {
    let requirements = image.requirements.iter().map(|(name, items)| format!("{name}={}", items.join(",")));
    vec![
        position.to_string(),
        image.targets.join(","),
        format!("{}{}", image.format, if image.compressed { ", zstd" } else { "" }),
        HumanBytes(image.size as u64).to_string(),
        image.kernels.len().to_string(),
        image.origin.clone(),
        requirements.collect::<Vec<_>>().join(" "),
    ]
}

fn constant_rows((position, image): (usize, &ImageDetails)) -> impl Iterator<Item = Vec<String>> {
    image.specialization_constants.iter().map(move |constant| {
        let members =
            constant.members.iter().map(|member| format!("{}@{}:{}", member.id, member.offset, member.size));
        vec![
            constant.name.clone(),
            position.to_string(),
            constant.offset.to_string(),
            constant.size.to_string(),
            console::truncate_str(&constant.default, 35, "...").into_owned(),
            console::truncate_str(&members.collect::<Vec<_>>().join(" "), 60, "...").into_owned(),
        ]
    })
}
