; `copies.rs` puts numbers for the words in capitals: the bytes that the pointers are aligned to, and the bytes and the
; vectors of a piece. Each function does whole pieces, and then the rest, which is short enough for the back end.
; All the loads of a piece are under way together. One wider vector would make the optimiser align the stack to it.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @__sycl_offload_memcpy_WIDTH(ptr %to, ptr %from, i64 %size) #0 {
entry:
  %whole = and i64 %size, -BLOCK
  br label %test
test:
  %at = phi i64 [ 0, %entry ], [ %next, %piece ]
  %source = getelementptr inbounds i8, ptr %from, i64 %at
  %place = getelementptr inbounds i8, ptr %to, i64 %at
  %is_done = icmp eq i64 %at, %whole
  br i1 %is_done, label %end, label %piece
piece:
  %vectors = load [VECTORS x <4 x i32>], ptr %source, align WIDTH
  store [VECTORS x <4 x i32>] %vectors, ptr %place, align WIDTH
  %next = add nuw i64 %at, BLOCK
  br label %test
end:
  %rest = sub nuw i64 %size, %whole
  call void @llvm.memcpy.p0.p0.i64(ptr align WIDTH %place, ptr align WIDTH %source, i64 %rest, i1 false)
  ret void
}

; A move to a later address goes from the end, so there the rest is the first part to be moved.
define void @__sycl_offload_memmove_WIDTH(ptr %to, ptr %from, i64 %size) #0 {
entry:
  %whole = and i64 %size, -WIDTH
  %rest = sub nuw i64 %size, %whole
  %rest_source = getelementptr inbounds i8, ptr %from, i64 %whole
  %rest_place = getelementptr inbounds i8, ptr %to, i64 %whole
  %is_backward = icmp ugt ptr %to, %from
  %rest_before = select i1 %is_backward, i64 %rest, i64 0
  %last = sub i64 %whole, WIDTH
  call void @llvm.memmove.p0.p0.i64(ptr %rest_place, ptr %rest_source, i64 %rest_before, i1 false)
  br label %test
test:
  %moved = phi i64 [ 0, %entry ], [ %next, %word ]
  %is_done = icmp eq i64 %moved, %whole
  br i1 %is_done, label %end, label %word
word:
  %from_end = sub i64 %last, %moved
  %at = select i1 %is_backward, i64 %from_end, i64 %moved
  %source = getelementptr inbounds i8, ptr %from, i64 %at
  %place = getelementptr inbounds i8, ptr %to, i64 %at
  call void @llvm.memmove.p0.p0.i64(ptr align WIDTH %place, ptr align WIDTH %source, i64 WIDTH, i1 false)
  %next = add nuw i64 %moved, WIDTH
  br label %test
end:
  %rest_after = sub nuw i64 %rest, %rest_before
  call void @llvm.memmove.p0.p0.i64(ptr %rest_place, ptr %rest_source, i64 %rest_after, i1 false)
  ret void
}

define void @__sycl_offload_memset_WIDTH(ptr %to, i8 %value, i64 %size) #0 {
entry:
  %whole = and i64 %size, -16
  br label %test
test:
  %at = phi i64 [ 0, %entry ], [ %next, %piece ]
  %place = getelementptr inbounds i8, ptr %to, i64 %at
  %is_done = icmp eq i64 %at, %whole
  br i1 %is_done, label %end, label %piece
piece:
  %byte = zext i8 %value to i32
  %lane = mul i32 %byte, u0x01010101
  %first = insertelement <4 x i32> poison, i32 %lane, i64 0
  %lanes = shufflevector <4 x i32> %first, <4 x i32> poison, <4 x i32> zeroinitializer
  store <4 x i32> %lanes, ptr %place, align WIDTH
  %next = add nuw i64 %at, 16
  br label %test
end:
  %rest = sub nuw i64 %size, %whole
  call void @llvm.memset.p0.i64(ptr align WIDTH %place, i8 %value, i64 %rest, i1 false)
  ret void
}

attributes #0 = { alwaysinline nounwind }
