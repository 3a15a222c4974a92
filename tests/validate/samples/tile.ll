;
; A library whose compute entry point has three faults, written in the form that DXC prints.
;
target datalayout = "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64"
target triple = "dxil-ms-dx"

%dx.types.Handle = type { i8* }
%dx.types.ResourceProperties = type { i32, i32 }
%dx.types.LinAlgMatrixC9M16N16U0S1 = type { i8* }
%dx.types.LinAlgMatrixC8M4N4U0S0 = type { i8* }
%struct.Shared = type { half, [2 x [64 x <4 x float>]] }

@"\01?tile@@3PAMA" = external addrspace(3) global [256 x float], align 4
@shared = addrspace(3) global %struct.Shared undef, align 4
@weights = external constant %dx.types.Handle, align 4

define void @main() #0 {
entry:
  %0 = call i32 @dx.op.groupId.i32(i32 94, i32 0)  ; GroupId(component)
  %1 = call %dx.types.LinAlgMatrixC9M16N16U0S1 @dx.op.linAlgMatrixLoadFromMemory.mC9M16N16U0S1.f32(i32 -2147483633, float addrspace(3)* getelementptr inbounds ([256 x float], [256 x float] addrspace(3)* @"\01?tile@@3PAMA", i32 0, i32 0), i32 128, i32 16, i32 0), !dbg !8  ; line:3 col:5
  switch i32 %0, label %loop [
    i32 0, label %"\01?done@@.exit"
  ]

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 16, %entry ], [ %next, %loop ]
  %row = getelementptr inbounds %struct.Shared, %struct.Shared addrspace(3)* @shared, i32 0, i32 1, i32 %0, i32 0
  call void @dx.op.linAlgMatrixStoreToMemory.mC9M16N16U0S1.v4f32(i32 -2147483627, %dx.types.LinAlgMatrixC9M16N16U0S1 %1, <4 x float> addrspace(3)* %row, i32 %i, i32 16, i32 1)
  %next = add nuw i32 %i, 32
  %more = icmp ult i32 %next, %0
  br i1 %more, label %loop, label %"\01?done@@.exit"

"\01?done@@.exit":                                ; preds = %loop, %entry
  call void @helper(float 1.500000e+00)
  ret void
}

define internal void @helper(float %x) {
  %1 = load %dx.types.Handle, %dx.types.Handle* @weights, align 4
  %2 = call %dx.types.Handle @dx.op.annotateHandle(i32 216, %dx.types.Handle %1, %dx.types.ResourceProperties { i32 4107, i32 0 })
  %3 = call %dx.types.LinAlgMatrixC8M4N4U0S0 @dx.op.linAlgMatrixLoadFromDescriptor.mC8M4N4U0S0(i32 -2147483634, %dx.types.Handle %2, i32 0, i32 0, i32 2, i32 128)
  %4 = call <4 x half> @dx.op.linAlgMatVecMul.v4f16.mC8M4N4U0S0.v4f16(i32 -2147483623, %dx.types.LinAlgMatrixC8M4N4U0S0 %3, i1 true, <4 x half> <half 0xH3C00, half 0xH0000, half 0xH0000, half undef>, i32 8)
  ret void
}

; Function Attrs: nounwind readnone
declare i32 @dx.op.groupId.i32(i32, i32) #0

attributes #0 = { nounwind "fp32-denorm-mode"="any" }

!dx.targetTypes = !{!0, !1}
!dx.shaderModel = !{!2}
!dx.entryPoints = !{!3}

!0 = !{%dx.types.LinAlgMatrixC9M16N16U0S1 undef, i32 9, i32 16, i32 16, i32 0, i32 1}
!1 = !{%dx.types.LinAlgMatrixC8M4N4U0S0 undef, i32 8, i32 4, i32 4, i32 0, i32 0}
!2 = !{!"lib", i32 6, i32 10}
!3 = !{void ()* @main, !"main", null, null, !4}
!4 = !{i32 8, i32 5, i32 4, !5}
!5 = !{i32 32, i32 1, i32 1}
!6 = !DIFile(filename: "shaders\5Ccaf\C3\A9; tile.hlsl", directory: "")
!7 = !DIFile(filename: "C:\5Cdxc\5Cdx\5Clinalg.h", directory: "")
!8 = !DILocation(line: 3, column: 5, scope: !9, inlinedAt: !10)
!9 = !DISubprogram(name: "Load<float, 256>", scope: !7, file: !7, line: 1, flags: DIFlagPrototyped | DIFlagStaticMember)
!10 = distinct !DILocation(line: 8, column: 9, scope: !11)
!11 = distinct !DILexicalBlock(scope: !6, file: !6, line: 6, column: 3)
