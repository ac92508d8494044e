; What a kernel knows of its range, given the three words that a launch passes as its offset.
; If the last word starts with six set bits, there is no offset, and the words describe the range:
;   0     the number of work-groups in y, or 0 if the grid's rows are the range's own
;   1     the number of work-groups in z
;   2     how many work-items of the last work-group lie outside: 10 bits for x, 10 for y and 6 for z
; The adapter's `model/geometry.rs` writes them.

declare ptr @llvm.NVVM.implicit.offset() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.tid.x() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.tid.y() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.tid.z() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ntid.x() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ntid.y() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ntid.z() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ctaid.x() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ctaid.y() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.ctaid.z() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.nctaid.x() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.nctaid.y() nounwind speculatable memory(none)
declare i32 @llvm.NVVM.read.ptx.sreg.nctaid.z() nounwind speculatable memory(none)
declare void @llvm.NVVM.exit() nounwind noreturn

define weak_odr i1 @__sycl_offload_is_described() #0 {
  %words = call ptr @llvm.NVVM.implicit.offset()
  %place = getelementptr inbounds i32, ptr %words, i64 2
  %word = load i32, ptr %place, !invariant.load !0
  %is_described = icmp uge i32 %word, u0xFC000000
  ret i1 %is_described
}

define weak_odr i32 @__sycl_offload_offset(i32 %word) #0 {
  %is_described = call i1 @__sycl_offload_is_described()
  %offset = select i1 %is_described, i32 0, i32 %word
  ret i32 %offset
}

; A word of the description, or 0 if there is none.
define weak_odr i32 @__sycl_offload_word(i64 %position) #0 {
  %words = call ptr @llvm.NVVM.implicit.offset()
  %place = getelementptr inbounds i32, ptr %words, i64 %position
  %word = load i32, ptr %place, !invariant.load !0
  %is_described = call i1 @__sycl_offload_is_described()
  %described = select i1 %is_described, i32 %word, i32 0
  ret i32 %described
}

define weak_odr i32 @__sycl_offload_if_folded(i32 %folded, i32 %plain) #0 {
  %rows = call i32 @__sycl_offload_word(i64 0)
  %is_folded = icmp ne i32 %rows, 0
  %chosen = select i1 %is_folded, i32 %folded, i32 %plain
  ret i32 %chosen
}

; A folded grid counts its rows through. The count's low bits are y, and the others are z.
define weak_odr i32 @__sycl_offload_row() #0 {
  %y = call i32 @llvm.NVVM.read.ptx.sreg.ctaid.y()
  %z = call i32 @llvm.NVVM.read.ptx.sreg.ctaid.z()
  %height = call i32 @llvm.NVVM.read.ptx.sreg.nctaid.y()
  %before = mul i32 %z, %height
  %row = add i32 %before, %y
  ret i32 %row
}

define weak_odr i32 @__sycl_offload_low_bits() #0 {
  %rows = call i32 @__sycl_offload_word(i64 0)
  %last = sub i32 %rows, 1
  %zeros = call i32 @llvm.ctlz.i32(i32 %last, i1 false)
  %bits = sub i32 32, %zeros
  ret i32 %bits
}

define weak_odr i32 @__sycl_offload_group_y() #0 {
  %row = call i32 @__sycl_offload_row()
  %bits = call i32 @__sycl_offload_low_bits()
  %high = shl i32 -1, %bits
  %low = xor i32 %high, -1
  %folded = and i32 %row, %low
  %plain = call i32 @llvm.NVVM.read.ptx.sreg.ctaid.y()
  %group = call i32 @__sycl_offload_if_folded(i32 %folded, i32 %plain)
  ret i32 %group
}

define weak_odr i32 @__sycl_offload_group_z() #0 {
  %row = call i32 @__sycl_offload_row()
  %bits = call i32 @__sycl_offload_low_bits()
  %folded = lshr i32 %row, %bits
  %plain = call i32 @llvm.NVVM.read.ptx.sreg.ctaid.z()
  %group = call i32 @__sycl_offload_if_folded(i32 %folded, i32 %plain)
  ret i32 %group
}

define weak_odr i32 @__sycl_offload_groups_x() #0 {
  %groups = call i32 @llvm.NVVM.read.ptx.sreg.nctaid.x()
  ret i32 %groups
}

define weak_odr i32 @__sycl_offload_groups_y() #0 {
  %folded = call i32 @__sycl_offload_word(i64 0)
  %plain = call i32 @llvm.NVVM.read.ptx.sreg.nctaid.y()
  %groups = call i32 @__sycl_offload_if_folded(i32 %folded, i32 %plain)
  ret i32 %groups
}

define weak_odr i32 @__sycl_offload_groups_z() #0 {
  %folded = call i32 @__sycl_offload_word(i64 1)
  %plain = call i32 @llvm.NVVM.read.ptx.sreg.nctaid.z()
  %groups = call i32 @__sycl_offload_if_folded(i32 %folded, i32 %plain)
  ret i32 %groups
}

define weak_odr i32 @__sycl_offload_excess(i32 %start, i32 %mask) #0 {
  %word = call i32 @__sycl_offload_word(i64 2)
  %shifted = lshr i32 %word, %start
  %excess = and i32 %shifted, %mask
  ret i32 %excess
}

define weak_odr i32 @__sycl_offload_excess_x() #0 {
  %excess = call i32 @__sycl_offload_excess(i32 0, i32 1023)
  ret i32 %excess
}

define weak_odr i32 @__sycl_offload_excess_y() #0 {
  %excess = call i32 @__sycl_offload_excess(i32 10, i32 1023)
  ret i32 %excess
}

define weak_odr i32 @__sycl_offload_excess_z() #0 {
  %excess = call i32 @__sycl_offload_excess(i32 20, i32 63)
  ret i32 %excess
}

define weak_odr i1 @__sycl_offload_is_past(i32 %group, i32 %groups, i32 %item, i32 %items, i32 %excess) #0 {
  %inside = sub i32 %items, %excess
  %is_spare = icmp uge i32 %item, %inside
  %step = zext i1 %is_spare to i32
  %reached = add i32 %group, %step
  %is_past = icmp uge i32 %reached, %groups
  ret i1 %is_past
}

; Each test is made only where it can fail, since this runs in every work-item.
define weak_odr void @__sycl_offload_leave_if_outside() #0 {
  %is_described = call i1 @__sycl_offload_is_described()
  br i1 %is_described, label %test_x, label %inside
test_x:
  %group_x = call i32 @llvm.NVVM.read.ptx.sreg.ctaid.x()
  %groups_x = call i32 @__sycl_offload_groups_x()
  %item_x = call i32 @llvm.NVVM.read.ptx.sreg.tid.x()
  %items_x = call i32 @llvm.NVVM.read.ptx.sreg.ntid.x()
  %excess_x = call i32 @__sycl_offload_excess_x()
  %x = call i1 @__sycl_offload_is_past(i32 %group_x, i32 %groups_x, i32 %item_x, i32 %items_x, i32 %excess_x)
  br i1 %x, label %outside, label %within_x
within_x:
  %rows = call i32 @__sycl_offload_word(i64 0)
  %excess_y_and_z = call i32 @__sycl_offload_excess(i32 10, i32 65535)
  %about_rows = or i32 %rows, %excess_y_and_z
  %has_plain_rows = icmp eq i32 %about_rows, 0
  br i1 %has_plain_rows, label %inside, label %test_y
test_y:
  %group_y = call i32 @__sycl_offload_group_y()
  %groups_y = call i32 @__sycl_offload_groups_y()
  %item_y = call i32 @llvm.NVVM.read.ptx.sreg.tid.y()
  %items_y = call i32 @llvm.NVVM.read.ptx.sreg.ntid.y()
  %excess_y = call i32 @__sycl_offload_excess_y()
  %y = call i1 @__sycl_offload_is_past(i32 %group_y, i32 %groups_y, i32 %item_y, i32 %items_y, i32 %excess_y)
  %group_z = call i32 @__sycl_offload_group_z()
  %groups_z = call i32 @__sycl_offload_groups_z()
  %item_z = call i32 @llvm.NVVM.read.ptx.sreg.tid.z()
  %items_z = call i32 @llvm.NVVM.read.ptx.sreg.ntid.z()
  %excess_z = call i32 @__sycl_offload_excess_z()
  %z = call i1 @__sycl_offload_is_past(i32 %group_z, i32 %groups_z, i32 %item_z, i32 %items_z, i32 %excess_z)
  %y_or_z = or i1 %y, %z
  br i1 %y_or_z, label %outside, label %inside
outside:
  call void @llvm.NVVM.exit()
  unreachable
inside:
  ret void
}

attributes #0 = { alwaysinline nounwind memory(read, inaccessiblemem: readwrite) }

!0 = !{}
