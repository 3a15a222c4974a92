// What a kernel declares, in the words of DXIL, of SPIR-V and of the C++ emulation.
//
//   READ_BUFFER(name, n);    ByteAddressBuffer tn.
//   WRITE_BUFFER(name, n);   RWByteAddressBuffer un.
//   READ_FOURS(name, n);     The same two, for LOAD_FOUR and STORE_FOUR, which move 16 aligned bytes. SPIR-V does
//   WRITE_FOURS(name, n);    that at once only with an array of uint4.
//   CONSTANTS(Type, name);   b0. Type is a struct of 32-bit scalars alone, which every target lays out alike.
//   KERNEL(threads) { ... }  The entry point, in which `group` is SV_GroupID.x and `thread` is SV_GroupIndex.

#ifndef MINIDXNN_KERNEL_HLSLI
#define MINIDXNN_KERNEL_HLSLI

#ifdef __cplusplus

#define READ_BUFFER(name, n) static const ByteAddressBuffer& name = minidxnn::emulation::reads[n]
#define WRITE_BUFFER(name, n) static const RWByteAddressBuffer& name = minidxnn::emulation::writes[n]
#define CONSTANTS(Type, name) static const Type& name = *reinterpret_cast<const Type*>(minidxnn::emulation::constants)
#define KERNEL(threads) void kernelMain(uint group, uint thread)
#define UNROLL

#else

#define READ_BUFFER(name, n) ByteAddressBuffer name : register(t##n)
#define WRITE_BUFFER(name, n) RWByteAddressBuffer name : register(u##n)
#define UNROLL [unroll]

#ifdef __spirv__
#define CONSTANTS(Type, name) [[vk::push_constant]] ConstantBuffer<Type> name
#else
#define CONSTANTS(Type, name) ConstantBuffer<Type> name : register(b0)
#endif

// In Vulkan the pipeline sets the size of a wave.
#if defined(MINIDXNN_WAVE_SIZE) && !defined(__spirv__)
#define KERNEL_WAVE_SIZE [WaveSize(MINIDXNN_WAVE_SIZE)]
#else
#define KERNEL_WAVE_SIZE
#endif
#define KERNEL(threads) \
  KERNEL_WAVE_SIZE [numthreads(threads, 1, 1)] void main(uint group : SV_GroupID, uint thread : SV_GroupIndex)

#endif

#ifdef __spirv__
#define READ_FOURS(name, n) StructuredBuffer<uint4> name : register(t##n)
#define WRITE_FOURS(name, n) RWStructuredBuffer<uint4> name : register(u##n)
#define LOAD_FOUR(name, offset) name[(offset) / 16]
#define STORE_FOUR(name, offset, four) name[(offset) / 16] = four
#else
#define READ_FOURS READ_BUFFER
#define WRITE_FOURS WRITE_BUFFER
#define LOAD_FOUR(name, offset) name.Load4(offset)
#define STORE_FOUR(name, offset, four) name.Store4(offset, four)
#endif

#endif  // MINIDXNN_KERNEL_HLSLI
