// Where HLSL and C++ differ.

#ifdef __cplusplus

#define MININN_IN(...) const __VA_ARGS__&
#define MININN_OUT(...) __VA_ARGS__&
#define MININN_INOUT(...) __VA_ARGS__&
#define MININN_FORWARDED(...) __VA_ARGS__&&
#define MININN_CONST const
#define MININN_UNROLL
#define MININN_LOOP
#define MININN_REQUIRE static_assert
#define MININN_GROUPSHARED inline
#define MININN_EMPTY(Struct) Struct()

#else

#if __HLSL_VERSION < 2021
#error "mlp.hlsl needs templates: compile with -HV 2021"
#endif
#if !__HLSL_ENABLE_16_BIT
#error "mlp.hlsl needs a real half type: compile with -enable-16bit-types, for Shader Model 6.2 or later"
#endif

#define MININN_IN(...) __VA_ARGS__
#define MININN_OUT(...) out __VA_ARGS__
#define MININN_INOUT(...) inout __VA_ARGS__
#define MININN_FORWARDED(...) __VA_ARGS__
#define MININN_CONST
#define MININN_UNROLL [unroll]
#define MININN_LOOP [loop]
#define MININN_REQUIRE _Static_assert
#define MININN_GROUPSHARED groupshared
#define MININN_EMPTY(Struct) (Struct)0

#endif

#define MININN_FORMULA inline

// HLSL has no constexpr functions, and DXC rejects a constant whose ?: depends on a template parameter.
#define MININN_ALIGN(size, alignment) (((size) + (alignment)-1) & ~((alignment)-1))
#define MININN_PICK(condition, a, b) ((int)(condition) * (int)(a) + (1 - (int)(condition)) * (int)(b))
#define MININN_MAX(a, b) MININN_PICK((a) > (b), a, b)
