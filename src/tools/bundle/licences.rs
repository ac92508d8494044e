//! Adds the licence of each file that the user did not name, or says that none is known.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Plan;
use super::plan::Item;
use super::runtime::OPENCL_LOADER;
use crate::toolchain::{Contents, LICENCES, is_our_adapter};

const FOLDER: &str = "share/licences";

pub fn add(plan: &mut Plan) -> Result<()> {
    let mut packages: BTreeMap<String, (String, PathBuf)> = BTreeMap::new();
    let mut has_our_code = plan.items.contains_key(Path::new(OPENCL_LOADER));
    let mut unknown = Vec::new();
    for (place, item) in &mut plan.items {
        let Some(source) = item.source().map(Path::to_owned) else { continue };
        let part = Contents::around(&source).and_then(|part| Some((part, Contents::read(part)?)));
        let origin = part.as_ref().and_then(|(part, contents)| {
            let inner = source.strip_prefix(part).ok()?.to_owned();
            let package = contents.packages.iter().rfind(|package| package.files.contains(&inner))?;
            Some((part, package, package.relocated.contains(&inner).then(|| contents.prefix.clone())))
        });
        if let Some((part, package, prefix)) = origin {
            packages.insert(
                package.name.clone(),
                (package.licence.clone(), part.join(LICENCES).join(&package.name)),
            );
            if !package.redistributable {
                plan.warnings.push(format!(
                    "'{}' is part of {}, whose licence does not let you pass it on; keep the bundle to yourself",
                    place.display(),
                    package.name
                ));
            }
            if let Some(prefix) = prefix {
                *item = Item::Relocated(source, prefix);
            }
        } else if is_our_adapter(&source)? {
            has_our_code = true;
        } else if !plan.named.contains(place) {
            unknown.push(format!("'{}'", place.display()));
        }
    }
    if !unknown.is_empty() {
        plan.warnings.push(format!(
            "no licence is known for {}; check that you may pass on what is not your own",
            unknown.join(", ")
        ));
    }
    for (package, (licence, texts)) in packages {
        if !texts.exists() {
            let notice =
                format!("The licence of {package} is {licence}. Its package has no copy of the text.\n");
            plan.add(Path::new(FOLDER).join(&package).join("NOTICE"), Item::Text(notice))?;
        }
        for text in fs::read_dir(texts).into_iter().flatten().flatten() {
            plan.add(Path::new(FOLDER).join(&package).join(text.file_name()), Item::Verbatim(text.path()))?;
        }
    }
    if has_our_code {
        plan.add(
            Path::new(FOLDER).join("sycl-offload/LICENSE"),
            Item::Text(include_str!("../../../LICENSE").into()),
        )?;
    }
    Ok(())
}
