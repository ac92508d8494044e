//! Gives a kernel back the parameters that it never read, where another architecture's copy of it does.

use super::requirements::numbers;
use super::scratch::OMITTED_ARGUMENTS;
use crate::ir::llvm::{Module, Parameter, Value};

const ANNOTATIONS: &str = "nvvm.annotations";

/// `omitted` says for each of the kernel's original arguments whether it stays out.
pub fn restore<'c>(module: &Module<'c>, kernel: Value<'c>, omitted: &[bool]) {
    let (context, own) = (module.context, numbers(kernel, OMITTED_ARGUMENTS).unwrap_or_default());
    let (mut parameters, mut kept) = (Vec::new(), 0..kernel.parameters().len());
    for (at, &is_omitted) in own.iter().enumerate() {
        if is_omitted == 0 {
            parameters.extend(kept.next().map(Parameter::Kept));
        } else if omitted.get(at) != Some(&true) {
            // A launch copies no more of an argument than its parameter takes.
            parameters.push(Parameter::Added(context.integer(8)));
        }
    }
    parameters.extend(kept.map(Parameter::Kept));
    if parameters.len() == kernel.parameters().len() {
        return;
    }
    let kernel = module.with_parameters(kernel, &parameters);
    let flag = |at| context.integer(1).constant((omitted.get(at) == Some(&true)).into());
    kernel.set_metadata(OMITTED_ARGUMENTS, &Vec::from_iter((0..own.len()).map(flag)));

    // These name parameters by position, and only spare a copy.
    let is_about_parameters = |row: &Value| match row.items()[..] {
        [function, name, _] => function == kernel && name.as_string().is_some_and(|it| it == "grid_constant"),
        _ => false,
    };
    let rows = module.rows(ANNOTATIONS).into_iter().filter(|row| !is_about_parameters(row));
    module.set_rows(ANNOTATIONS, &Vec::from_iter(rows));
}
