//! Gives a definition to each of LLVM's intrinsics that a vendor's back end lacks, or gets wrong.

use std::fmt::Display;

use itertools::Itertools;

use crate::ir::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};
use crate::plan::vendor::{Operand, Vendor};
use crate::support::words::listed;

/// By operation. `$O` is that, `$R` the result's type, `$T` the first argument's, and `$I` an integer as wide.
const EXPANSIONS: [(&[&str], &str); 19] = [
    (&["uadd.with.overflow"], "%r = add $T %a, %b\n %s = icmp ult $T %r, %a"),
    (&["usub.with.overflow"], "%r = sub $T %a, %b\n %s = icmp ult $T %a, %b"),
    (
        &["sadd.with.overflow"],
        "%r = add $T %a, %b
         %falls = icmp slt $T %b, 0
         %fell = icmp slt $T %r, %a
         %s = icmp ne i1 %falls, %fell",
    ),
    (
        &["ssub.with.overflow"],
        "%r = sub $T %a, %b
         %falls = icmp sgt $T %b, 0
         %fell = icmp slt $T %r, %a
         %s = icmp ne i1 %falls, %fell",
    ),
    (
        &["umul.with.overflow"],
        "%r = mul $T %a, %b
         %is_zero = icmp eq $T %a, 0
         %divisor = select i1 %is_zero, $T 1, $T %a
         %most = udiv $T -1, %divisor
         %s = icmp ugt $T %b, %most",
    ),
    (
        &["smul.with.overflow"],
        "%r = mul $T %a, %b
         %a_is_negative = icmp slt $T %a, 0
         %b_is_negative = icmp slt $T %b, 0
         %minus_a = sub $T 0, %a
         %minus_b = sub $T 0, %b
         %size_a = select i1 %a_is_negative, $T %minus_a, $T %a
         %size_b = select i1 %b_is_negative, $T %minus_b, $T %b
         %is_negative = icmp ne i1 %a_is_negative, %b_is_negative
         %extra = zext i1 %is_negative to $T
         %largest = lshr $T -1, 1
         %limit = add $T %largest, %extra
         %is_zero = icmp eq $T %a, 0
         %divisor = select i1 %is_zero, $T 1, $T %size_a
         %most = udiv $T %limit, %divisor
         %s = icmp ugt $T %size_b, %most",
    ),
    (
        &["uadd.sat"],
        "%room = xor $T %a, -1\n %step = call $T @llvm.umin($T %b, $T %room)\n %r = add $T %a, %step",
    ),
    (&["usub.sat"], "%step = call $T @llvm.umin($T %a, $T %b)\n %r = sub $T %a, %step"),
    (
        &["sadd.sat", "ssub.sat"],
        "%pair = call { $T, i1 } @llvm.$O.with.overflow($T %a, $T %b)
         %wrapped = extractvalue { $T, i1 } %pair, 0
         %overflows = extractvalue { $T, i1 } %pair, 1
         %is_negative = icmp slt $T %a, 0
         %largest = lshr $T -1, 1
         %least = xor $T %largest, -1
         %limit = select i1 %is_negative, $T %least, $T %largest
         %r = select i1 %overflows, $T %limit, $T %wrapped",
    ),
    (
        // The mask's bits are for signalling and quiet NaNs, and then for the classes of numbers in their order.
        &["is.fpclass"],
        "%bits = bitcast $T %a to $I
         %infinity = bitcast $T 0x7FF0000000000000 to $I
         %all_but_sign = lshr $I -1, 1
         %size = and $I %bits, %all_but_sign
         %fraction = xor $I %infinity, %all_but_sign
         %payload = lshr $I %fraction, 1
         %last_signalling = or $I %infinity, %payload
         %is_subnormal = icmp ne $I %size, 0
         %is_normal = icmp ugt $I %size, %fraction
         %is_infinite = icmp eq $I %size, %infinity
         %is_nan = icmp ugt $I %size, %infinity
         %is_quiet = icmp ugt $I %size, %last_signalling
         %small_rank = zext i1 %is_subnormal to i32
         %finite_rank = select i1 %is_normal, i32 2, i32 %small_rank
         %rank = select i1 %is_infinite, i32 3, i32 %finite_rank
         %if_negative = lshr i32 32, %rank
         %if_positive = shl i32 64, %rank
         %is_negative = icmp slt $I %bits, 0
         %if_number = select i1 %is_negative, i32 %if_negative, i32 %if_positive
         %if_nan = select i1 %is_quiet, i32 2, i32 1
         %class = select i1 %is_nan, i32 %if_nan, i32 %if_number
         %found = and i32 %class, %b
         %r = icmp ne i32 %found, 0",
    ),
    (
        &["minimumnum"],
        "%sign = call $T @llvm.copysign($T 1.0, $T %a)
         %is_negative = fcmp olt $T %sign, 0.0
         %of_equals = select i1 %is_negative, $T %a, $T %b
         %are_equal = fcmp oeq $T %a, %b
         %least = call $T @llvm.minnum($T %a, $T %b)
         %r = select i1 %are_equal, $T %of_equals, $T %least",
    ),
    (
        &["maximumnum"],
        "%minus_a = fneg $T %a
         %minus_b = fneg $T %b
         %least = call $T @llvm.minimumnum($T %minus_a, $T %minus_b)
         %r = fneg $T %least",
    ),
    (
        &["minimum", "maximum"],
        "%number = call $T @llvm.$Onum($T %a, $T %b)
         %has_nan = fcmp uno $T %a, %b
         %nan = fadd $T %a, %b
         %r = select i1 %has_nan, $T %nan, $T %number",
    ),
    (&["canonicalize"], "%r = fmul $T %a, 1.0"),
    (&["sincos"], "%r = call $T @llvm.sin($T %a)\n %s = call $T @llvm.cos($T %a)"),
    (
        &["modf"],
        "%s = call $T @llvm.trunc($T %a)
         %is_whole = fcmp oeq $T %a, %s
         %rest = fsub $T %a, %s
         %size = select i1 %is_whole, $T 0.0, $T %rest
         %r = call $T @llvm.copysign($T %size, $T %a)",
    ),
    (&["lrint", "llrint"], "%whole = call $T @llvm.rint($T %a)\n %r = fptosi $T %whole to $R"),
    (&["lround", "llround"], "%whole = call $T @llvm.round($T %a)\n %r = fptosi $T %whole to $R"),
    (&["arithmetic.fence"], "%r = freeze $T %a"),
];

/// Those that are not in [`EXPANSIONS`] come from the vendor's maths library.
fn is_lacking(vendor: Vendor, operation: &str, ty: Type) -> bool {
    let element = element_of(ty).kind();
    let operand = Operand {
        is_vector: ty.kind() == TypeKind::Vector,
        is_double: element == TypeKind::Double,
        is_half: element == TypeKind::Half,
    };
    (vendor.traits().back_end.lacks_intrinsic)(operation, operand)
}

fn element_of(ty: Type) -> Type {
    ty.members().filter(|_| ty.kind() == TypeKind::Vector).map_or(ty, |lanes| lanes[0])
}

fn float_width(ty: Type) -> u32 {
    match ty.kind() {
        TypeKind::Double => 64,
        TypeKind::Float => 32,
        _ => 16,
    }
}

/// `umul.with.overflow` for `llvm.umul.with.overflow.i64`.
fn operation(intrinsic: &str) -> Option<String> {
    let is_type = |part: &&str| part.trim_start_matches(['v', 'i', 'b', 'f']).starts_with(char::is_numeric);
    let mut parts = intrinsic.strip_prefix("llvm.")?.split('.').take_while(|part| !is_type(part));
    Some(parts.join("."))
}

struct Intrinsic<'c> {
    operation: String,
    /// Two, if it returns a pair. A body leaves them in `%r` and `%s`.
    results: Vec<Type<'c>>,
    parameters: Vec<Type<'c>>,
}

fn listing(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(", ")
}

fn result_text(results: &[Type]) -> String {
    if let [only] = results { only.to_string() } else { format!("{{ {} }}", listing(results)) }
}

impl Intrinsic<'_> {
    fn definition(&self, name: &str, vendor: Vendor) -> String {
        let (first, result) = (self.parameters[0], result_text(&self.results));
        let expansion = EXPANSIONS.iter().find(|(operations, _)| listed(operations, &self.operation));
        let (declaration, body) = match expansion {
            _ if first.kind() == TypeKind::Vector => (String::new(), self.lane_by_lane()),
            Some((_, body)) => {
                let body = body.replace("$T", &first.to_string()).replace("$R", &result);
                let body = body.replace("$I", &format!("i{}", float_width(first)));
                (String::new(), body.replace("$O", self.operation.trim_end_matches(".sat")))
            }
            None => self.library_call(vendor),
        };
        let end = match &self.results[..] {
            [first, second] => format!(
                "%half = insertvalue {result} undef, {first} %r, 0
                 %whole = insertvalue {result} %half, {second} %s, 1
                 ret {result} %whole"
            ),
            _ => format!("ret {result} %r"),
        };
        let parameters =
            listing(self.parameters.iter().zip("ab".chars()).map(|(ty, it)| format!("{ty} %{it}")));
        format!(
            "{declaration}\ndefine weak_odr {result} @{name}({parameters}) nounwind {{\n{body}\n{end}\n}}\n"
        )
    }

    fn lane_by_lane(&self) -> String {
        let lanes = self.parameters[0].members().unwrap_or_default().len();
        let scalars = Vec::from_iter(self.results.iter().copied().map(element_of));
        let (scalar, mut lines) = (result_text(&scalars), Vec::new());
        for lane in 0..lanes {
            let mut arguments = Vec::new();
            for (&ty, name) in self.parameters.iter().zip("ab".chars()) {
                if ty.kind() == TypeKind::Vector {
                    lines.push(format!("%{name}{lane} = extractelement {ty} %{name}, i32 {lane}"));
                    arguments.push(format!("{} %{name}{lane}", element_of(ty)));
                } else {
                    arguments.push(format!("{ty} %{name}"));
                }
            }
            lines.push(format!(
                "%lane{lane} = call {scalar} @llvm.{}({})",
                self.operation,
                listing(arguments)
            ));
            for (at, (ty, name)) in self.results.iter().zip("rs".chars()).enumerate() {
                let mut value = format!("%lane{lane}");
                if scalars.len() > 1 {
                    lines.push(format!("{value}.{at} = extractvalue {scalar} {value}, {at}"));
                    value = format!("{value}.{at}");
                }
                let before = if lane == 0 { "undef".into() } else { format!("%{name}{lane}") };
                let after =
                    if lane + 1 == lanes { format!("%{name}") } else { format!("%{name}{}", lane + 1) };
                lines.push(format!(
                    "{after} = insertelement {ty} {before}, {} {value}, i32 {lane}",
                    scalars[at]
                ));
            }
        }
        lines.join("\n")
    }

    /// A declaration and a body. Types narrower than `float` are computed in that.
    fn library_call(&self, vendor: Vendor) -> (String, String) {
        let (own, back_end) = (self.parameters[0], &vendor.traits().back_end);
        let is_double = own.kind() == TypeKind::Double;
        let wide = if is_double { "double" } else { "float" };
        let (convention, function) =
            (back_end.maths_convention, (back_end.maths_function)(&self.operation, is_double));
        let [widen, narrow] = if own.to_string() == wide { ["bitcast"; 2] } else { ["fpext", "fptrunc"] };
        let (mut body, mut arguments) = (String::new(), Vec::new());
        for (&ty, it) in self.parameters.iter().zip("ab".chars()) {
            if ty == own {
                body += &format!("%wide_{it} = {widen} {own} %{it} to {wide}\n");
                arguments.push(format!("{wide} %wide_{it}"));
            } else {
                arguments.push(format!("{ty} %{it}"));
            }
        }
        let call = format!("{convention} {wide} @{function}({})", listing(arguments));
        (format!("declare {call}"), format!("{body}%wide = call {call}\n%r = {narrow} {wide} %wide to {own}"))
    }
}

fn lacking<'c>(function: Value<'c>, vendor: Vendor) -> Option<Intrinsic<'c>> {
    let (operation, result) = (operation(&function.name())?, function.result_type());
    let parameters = Vec::from_iter(function.parameters().into_iter().map(Value::ty));
    let results = result.members().filter(|_| result.kind() == TypeKind::Struct).unwrap_or(vec![result]);
    is_lacking(vendor, &operation, *parameters.first()?).then_some(Intrinsic {
        operation,
        results,
        parameters,
    })
}

/// No body is read, so the module may be a lazily loaded one.
pub fn define_lacking(module: &mut Module, vendor: Vendor) {
    // A definition may itself use an intrinsic that is lacking.
    while let Some((function, intrinsic)) =
        module.functions().find_map(|function| Some((function, lacking(function, vendor)?)))
    {
        let name = function.name().replace("llvm.", "__sycl_offload_").replace('.', "_");
        if let Some(defined) = module.function(&name) {
            function.replace_uses(defined);
            function.erase();
            continue;
        }
        function.set_name(&name);
        module.link_own(&intrinsic.definition(&name, vendor));
    }
}

/// The GPUs' back ends compute a floating-point remainder by one rounded division, which is far from C's `fmod`.
pub fn call_fmod(module: &Module) {
    let instructions = module.functions().flat_map(Value::instructions);
    for remainder in instructions.filter(|instruction| instruction.opcode() == Some(Opcode::FLOAT_REMAINDER))
    {
        let ty = remainder.ty();
        let name = match ty.kind() {
            TypeKind::Float => "fmodf",
            TypeKind::Double => "fmod",
            _ => continue,
        };
        let fmod = module.declare(name, ty.from_parameters(&[ty, ty]));
        remainder.replace_uses(Builder::before(remainder).call(fmod, &Vec::from_iter(remainder.operands())));
        remainder.erase();
    }
}
