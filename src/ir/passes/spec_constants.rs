//! Lowers reads of specialization constants, and lays the constants out for the runtime.
//!
//! The runtime is told no absolute offset. It puts the constants end to end in the order of their
//! properties, each as long as its last descriptor reaches, and the defaults have that layout too.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::identifier;
use crate::formats::properties::{self, Properties, set};
use crate::ir::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};
use crate::support::symbols::demangle;

/// In place of a number, in a descriptor of padding.
const PADDING: u32 = u32::MAX;
const ALLOCA: &str = "llvm.sycl.alloca.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each scalar becomes a SPIR-V specialization constant.
    Native,
    /// Each constant is loaded from a buffer that the kernel is given.
    Emulated,
    /// Each constant is replaced by its default.
    Defaults,
}

pub fn is_read(symbol: &str) -> bool {
    let getters = ["__sycl_getScalar2020SpecConstantValue", "__sycl_getComposite2020SpecConstantValue"];
    symbol.starts_with(ALLOCA) || identifier(symbol).is_some_and(|name| getters.contains(&name))
}

pub fn has_any(module: &Module) -> bool {
    module.functions().any(|function| is_read(&function.name()))
}

/// One call that reads a constant.
struct Read<'c> {
    id: String,
    ty: Type<'c>,
    default: Vec<u8>,
    buffer: Value<'c>,
    /// Where to store the value, if the call does not return it.
    destination: Option<Value<'c>>,
}

/// The constants seen so far in an image.
#[derive(Default)]
struct Layout {
    /// Each constant's id and its descriptors: a number, an offset within it, and a size.
    constants: Vec<(String, Vec<[u32; 3]>)>,
    /// By id: the constant's first number and its offset in the buffer, and its size.
    places: HashMap<String, ((u32, usize), usize)>,
    defaults: Vec<u8>,
    next_number: u32,
}

/// A constant's id and the bytes of its default.
pub type Constant = (String, Vec<u8>);

/// The emulated constants that an image's properties describe.
pub fn described(properties: &Properties) -> Vec<Constant> {
    let Some(properties::Value::Bits { bytes, .. }) = properties.get(set::SPEC_DEFAULTS, "all") else {
        return Vec::new();
    };
    let mut start = 0;
    let constants = properties.entries(set::SPEC_CONSTANTS).iter().filter_map(|(id, descriptors)| {
        let numbers = descriptors.as_numbers();
        let ([_, _, size], [_, offset, last]) = (numbers.first_chunk()?, numbers.last_chunk()?);
        let default = bytes.get(start..start + *size as usize)?.to_vec();
        start += (offset + last) as usize;
        Some((id.clone(), default))
    });
    constants.collect()
}

/// The `agreed` constants come first in the layout, whether or not the module reads them.
pub fn lower(module: &Module, mode: Mode, agreed: &[Constant], properties: &mut Properties) -> Result<()> {
    let getters: Vec<Value> = module.functions().filter(|function| is_read(&function.name())).collect();
    let (mut layout, mut stored_ids) = (Layout::default(), Vec::new());
    for (id, default) in agreed {
        // A type's size is a multiple of its alignment.
        layout.add_emulated(id, default, 1 << default.len().trailing_zeros().min(7));
    }
    // Use lists have no order that survives cloning, so the layout follows the code's.
    for function in module.functions() {
        for call in function.instructions().filter(|instruction| instruction.opcode() == Some(Opcode::CALL)) {
            if let Some(getter) = call.operands().next_back().filter(|callee| getters.contains(callee)) {
                let id = arguments(call, getter).next();
                stored_ids.extend(id.filter(|id| id.is_instruction()).map(origin));
                lower_call(module, call, getter, mode, &mut layout).with_context(|| {
                    format!("cannot lower a specialization constant in '{}'", demangle(&function.name()))
                })?;
            }
        }
    }
    getters.into_iter().for_each(Value::erase);
    // At -O0 a dead store would keep the id's text, which DPC++ 2025.2 puts where SPIR-V has no globals.
    stored_ids.into_iter().for_each(|id| id.replace_uses(id.ty().zero()));

    if mode == Mode::Defaults {
        properties.add(set::MISC, "specConstsReplacedWithDefault", properties::Value::FLAG);
    } else if !layout.constants.is_empty() {
        for (id, descriptors) in layout.constants {
            properties.add(set::SPEC_CONSTANTS, id, properties::Value::numbers(descriptors.concat()));
        }
        properties.add(set::SPEC_DEFAULTS, "all", properties::Value::bytes(layout.defaults));
    }
    Ok(())
}

fn lower_call<'c>(
    module: &Module<'c>,
    call: Value<'c>,
    getter: Value<'c>,
    mode: Mode,
    layout: &mut Layout,
) -> Result<()> {
    let (context, builder) = (module.context, Builder::before(call));
    let is_alloca = getter.name().starts_with(ALLOCA);
    // An empty struct is not even returned on some targets.
    let Some(read) = Read::parse(module, call, getter, is_alloca)? else {
        call.erase();
        return Ok(());
    };
    let default = |offset: usize, ty: Type<'c>| {
        let bytes = &read.default[offset..offset + module.stored_size_of(ty).min(8)];
        ty.constant(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    let value = match mode {
        Mode::Native => {
            let (mut number, _) = layout.place(module, &read, mode)?;
            assemble(module, &builder, read.ty, 0, &mut |offset, ty| {
                let arguments = [context.integer(32).constant(number.into()), default(offset, ty)];
                number += 1;
                builder.call(native_builtin(module, ty), &arguments)
            })
        }
        // These devices cannot size an array at launch, and the runtime refuses the image.
        Mode::Emulated if !is_alloca => {
            let offset = context.integer(32).constant(layout.place(module, &read, mode)?.1 as u64);
            builder.load(read.ty, builder.element_pointer(context.integer(8), read.buffer, &[offset]))
        }
        _ => assemble(module, &builder, read.ty, 0, &mut |offset, ty| default(offset, ty)),
    };

    if is_alloca {
        let (element, alignment) =
            call.operand(3).zip(call.operand(4).and_then(Value::bits)).context("it is malformed")?;
        let array = builder.alloca(element.ty(), Some(value));
        array.set_alignment(alignment as usize);
        call.replace_uses(builder.pointer_cast(array, call.ty()));
    } else if let Some(destination) = read.destination {
        builder.store(value, destination);
    } else if call.ty() == read.ty {
        call.replace_uses(value);
    } else {
        call.replace_uses(builder.cast(Opcode::TRUNC, value, call.ty()));
    }
    drop(builder);
    call.erase();
    Ok(())
}

impl<'c> Read<'c> {
    fn parse(
        module: &Module<'c>,
        call: Value<'c>,
        getter: Value<'c>,
        is_alloca: bool,
    ) -> Result<Option<Self>> {
        let returned = getter.returned_by_pointer();
        let [id, default, buffer, ..] = Vec::from_iter(arguments(call, getter))[..] else {
            bail!("it is malformed")
        };
        let initializer = |pointer| origin(pointer).initializer().context("its id is not a constant");
        let (id, default) = (initializer(id)?, initializer(default)?);
        let id: Vec<u8> = (0..)
            .map_while(|at| id.element(at)?.bits().filter(|&byte| byte != 0))
            .map(|byte| byte as u8)
            .collect();

        let ty = match returned.unwrap_or(call.ty()) {
            _ if is_alloca => default.element(0).context("its size has no default")?.ty(),
            ty if ty.kind() == TypeKind::Void => return Ok(None),
            ty if ty.kind() == TypeKind::Integer(1) => module.context.integer(8),
            ty => ty,
        };
        // The default's type may differ from the value's, so the two meet as bytes.
        let mut bytes = vec![0; module.size_of(ty).max(module.size_of(default.ty()))];
        flatten(module, default, &mut bytes)?;
        bytes.truncate(module.size_of(ty));
        let destination = returned.and(call.operand(0));
        Ok(Some(Self {
            id: String::from_utf8_lossy(&id).into_owned(),
            ty,
            default: bytes,
            buffer,
            destination,
        }))
    }
}

/// A read's operands from its id on, without the place for its result.
fn arguments<'c>(call: Value<'c>, getter: Value<'c>) -> impl Iterator<Item = Value<'c>> {
    call.operands().skip(usize::from(getter.returned_by_pointer().is_some()))
}

/// What a pointer points at. At -O0 it comes through a local variable that is stored once.
fn origin(pointer: Value) -> Value {
    let pointer = pointer.without_casts();
    let stored = || {
        let slot = pointer.operand(0).filter(|_| pointer.opcode() == Some(Opcode::LOAD))?.without_casts();
        let casts = slot.users().into_iter().filter(|user| user.opcode() == Some(Opcode::ADDRESS_SPACE_CAST));
        let is_store = |user: &Value| {
            user.opcode() == Some(Opcode::STORE) && user.operand(1).map(Value::without_casts) == Some(slot)
        };
        let stores: Vec<Value> = casts.chain([slot]).flat_map(Value::users).filter(is_store).collect();
        if let [store] = stores[..] { store.operand(0) } else { None }
    };
    stored().map_or(pointer, origin)
}

/// Writes a constant's bytes. Undefined ones stay zero.
fn flatten<'c>(module: &Module<'c>, constant: Value<'c>, bytes: &mut [u8]) -> Result<()> {
    if let Some(members) = module.members(constant.ty()) {
        for (position, (offset, _)) in members.into_iter().enumerate() {
            flatten(
                module,
                constant.element(position).context("its default is not plain data")?,
                &mut bytes[offset..],
            )?;
        }
    } else if !constant.is_undefined() {
        let bits = constant.bits().context("its default holds an address or a number of over 64 bits")?;
        let size = module.stored_size_of(constant.ty());
        bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    Ok(())
}

/// Builds a value from its scalars, depth first. `scalar` is given each one's offset and type.
fn assemble<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    ty: Type<'c>,
    offset: usize,
    scalar: &mut dyn FnMut(usize, Type<'c>) -> Value<'c>,
) -> Value<'c> {
    if let Some(members) = module.members(ty) {
        let members =
            members.into_iter().map(|(at, member)| assemble(module, builder, member, offset + at, scalar));
        return builder.aggregate(ty, &members.collect::<Vec<_>>());
    }
    let integer = module.context.integer(8 * module.stored_size_of(ty) as u32);
    match ty.kind() {
        TypeKind::Pointer(_) => builder.cast(Opcode::INT_TO_PTR, scalar(offset, integer), ty),
        TypeKind::Other => builder.cast(Opcode::BIT_CAST, scalar(offset, integer), ty),
        _ => scalar(offset, ty),
    }
}

fn native_builtin<'c>(module: &Module<'c>, ty: Type<'c>) -> Value<'c> {
    let code = match ty.kind() {
        TypeKind::Integer(8) => "a".into(),
        TypeKind::Integer(16) => "s".into(),
        TypeKind::Integer(32) => "i".into(),
        TypeKind::Integer(64) => "x".into(),
        TypeKind::Integer(width) => format!("DB{width}_"),
        TypeKind::Half => "Dh".into(),
        TypeKind::Float => "f".into(),
        _ => "d".to_owned(),
    };
    let signature = ty.from_parameters(&[module.context.integer(32), ty]);
    let builtin = module.declare(&format!("_Z20__spirv_SpecConstanti{code}"), signature);
    builtin.use_spir_convention();
    builtin
}

impl Layout {
    /// The constant's first number and its offset in the buffer.
    fn place<'c>(&mut self, module: &Module<'c>, read: &Read<'c>, mode: Mode) -> Result<(u32, usize)> {
        if let Some(&(place, size)) = self.places.get(&read.id) {
            ensure!(size == read.default.len(), "its size differs between architectures");
            return Ok(place);
        }
        if mode != Mode::Native {
            return Ok(self.add_emulated(&read.id, &read.default, module.align_of(read.ty)));
        }
        let (first, mut descriptors) = (self.next_number, Vec::new());
        self.describe(module, read.ty, 0, &mut descriptors);
        Ok(self.add(&read.id, &read.default, first, descriptors))
    }

    fn add_emulated(&mut self, id: &str, default: &[u8], alignment: usize) -> (u32, usize) {
        self.align_to(alignment);
        let number = self.take_number();
        self.add(id, default, number, vec![[number, 0, default.len() as u32]])
    }

    fn add(&mut self, id: &str, default: &[u8], first: u32, descriptors: Vec<[u32; 3]>) -> (u32, usize) {
        let place = (first, self.defaults.len());
        self.defaults
            .extend(&default[..descriptors.last().map_or(0, |[_, offset, size]| offset + size) as usize]);
        self.constants.push((id.into(), descriptors));
        self.places.insert(id.into(), (place, default.len()));
        place
    }

    fn take_number(&mut self) -> u32 {
        self.next_number += 1;
        self.next_number - 1
    }

    /// A gap can only be expressed as padding at the end of the constant before it.
    fn align_to(&mut self, alignment: usize) {
        let gap = self.defaults.len().next_multiple_of(alignment) - self.defaults.len();
        if let Some((_, descriptors)) = self.constants.last_mut()
            && gap > 0
        {
            descriptors.push([PADDING, descriptors[0][2], gap as u32]);
            self.defaults.extend(vec![0; gap]);
        }
    }

    /// Every scalar gets a number, even one whose default is undefined: that may be padding, but
    /// it may also be the rest of a union, or the payload of an empty `std::optional`.
    fn describe<'c>(
        &mut self,
        module: &Module<'c>,
        ty: Type<'c>,
        offset: usize,
        descriptors: &mut Vec<[u32; 3]>,
    ) {
        let Some(members) = module.members(ty) else {
            return descriptors.push([self.take_number(), offset as u32, module.stored_size_of(ty) as u32]);
        };
        members.into_iter().for_each(|(at, member)| self.describe(module, member, offset + at, descriptors));
        let (end, described) =
            ((offset + module.size_of(ty)) as u32, descriptors.last().map_or(0, |[_, at, size]| at + size));
        if described < end {
            descriptors.push([PADDING, described, end - described]);
        }
    }
}
