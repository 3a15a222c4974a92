#ifndef MINIDXNN_DECODER_H
#define MINIDXNN_DECODER_H

/* Decodes minidxnn's textures on the CPU. This header is C99 and C++, and docs/decoder.md is its manual.
 *
 *   mdxn_texture* texture;
 *   mdxn_error error;
 *   if (mdxn_open(file, file_size, NULL, &texture, &error) != MDXN_OK) return report(error.message);
 *   mdxn_output output = mdxn_map_output(texture, 0, pixels, pixels_size);
 *   mdxn_decode(texture, 0, mdxn_mip_region(texture, 0), &output, 1, &error);
 *   mdxn_close(texture);
 *
 * The library opens no file, starts no thread, throws nothing and has no global state. The bytes of a texture may come
 * from anyone. An open texture never changes, so any number of threads may use it at once. Only mdxn_open allocates;
 * decoding takes up to MDXN_STACK_BYTES of the caller's stack instead. */

#include <stddef.h>
#include <stdint.h>

/* Define this as your compiler's export or import attribute to put the decoder in a shared library. */
#ifndef MDXN_API
#define MDXN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

#define MDXN_MAX_SIZE 16384    /* The most texels along a side. */
#define MDXN_MAX_CHANNELS 64   /* The most channels in all the maps of a texture. */
#define MDXN_STACK_BYTES 98304 /* No call takes more stack than this. */

/* ---- Errors ---- */

typedef enum mdxn_status {
  MDXN_OK,
  MDXN_BAD_ARGUMENT,
  MDXN_TRUNCATED,   /* The bytes end too soon. */
  MDXN_DAMAGED,     /* They are not a sound texture. */
  MDXN_UNSUPPORTED, /* They need a later decoder, or the processor lacks the instructions that were asked for. */
  MDXN_OUT_OF_MEMORY
} mdxn_status;

/* A call that fails writes why, as one line of UTF-8 that ends in a zero. Every `error` argument may be NULL. */
typedef struct mdxn_error {
  char message[256];
} mdxn_error;

/* ---- Opening ---- */

typedef struct mdxn_texture mdxn_texture;

/* With both functions NULL, malloc and free are used. */
typedef struct mdxn_allocator {
  void* (*allocate)(void* user, size_t bytes); /* Any alignment will do. It returns NULL if it cannot. */
  void (*release)(void* user, void* memory);
  void* user;
} mdxn_allocator;

/* An integer profile gives the same bytes with each of these. */
typedef enum mdxn_instructions {
  MDXN_INSTRUCTIONS_BEST, /* The fastest that this processor has. */
  MDXN_INSTRUCTIONS_PLAIN,
  MDXN_INSTRUCTIONS_SSE4,
  MDXN_INSTRUCTIONS_AVX2,
  MDXN_INSTRUCTIONS_AVX_VNNI,
  MDXN_INSTRUCTIONS_AVX512_VNNI,
  MDXN_INSTRUCTIONS_NEON,
  MDXN_INSTRUCTIONS_NEON_DOT,
  MDXN_INSTRUCTIONS_WASM_SIMD,
  MDXN_INSTRUCTIONS_COUNT
} mdxn_instructions;

/* All zeros are the defaults. */
typedef struct mdxn_options {
  mdxn_allocator allocator;
  /* Leaves out the mips before this one, so that the start of the file is enough: see mdxn_bytes_needed. Mips keep
   * their numbers. A value past the last mip means the last. */
  uint32_t first_mip;
  /* Nonzero saves reading every byte while opening. Damage may then give a wrong picture, but nothing worse. The
   * checksum covers the whole file, so a part of one is never checked. */
  uint32_t skip_checksum;
  mdxn_instructions instructions;
} mdxn_options;

/* Opens the bytes of a .mdxn file, at any alignment. They are not copied: keep them, unchanged, until mdxn_close.
 * `options` may be NULL. On failure *texture is NULL and nothing stays allocated. */
MDXN_API mdxn_status mdxn_open(const void* bytes, size_t size, const mdxn_options* options, mdxn_texture** texture,
                               mdxn_error* error);

/* `texture` may be NULL. */
MDXN_API void mdxn_close(mdxn_texture* texture);

/* How much of a file mdxn_open needs for `first_mip`, given its first `size` bytes, which may be none. If *needed is
 * more than `size`, read that much and ask again: that takes at most four reads. */
MDXN_API mdxn_status mdxn_bytes_needed(const void* bytes, size_t size, uint32_t first_mip, uint64_t* needed,
                                       mdxn_error* error);

/* Nonzero if this build and this processor can use them. */
MDXN_API int mdxn_instructions_available(mdxn_instructions instructions);

/* "best", "plain", "sse4", "avx2", "avx-vnni", "avx512-vnni", "neon", "neon-dot" or "wasm-simd"; NULL for any other
 * value. */
MDXN_API const char* mdxn_instructions_name(mdxn_instructions instructions);

/* ---- Describing ---- */

/* Integer samples stand for values from 0 to 1, and floats for themselves. No map is stored as MDXN_FLOAT16. */
typedef enum mdxn_sample_type { MDXN_UINT8, MDXN_UINT16, MDXN_FLOAT32, MDXN_FLOAT16 } mdxn_sample_type;

/* Colour is sRGB if the map's samples are integers, and linear if they are floats. Decoding converts neither. */
typedef enum mdxn_role { MDXN_ROLE_COLOR, MDXN_ROLE_NORMAL, MDXN_ROLE_DATA } mdxn_role;

/* Which way a normal map's Y points: up the image for OpenGL, and down it for DirectX. */
typedef enum mdxn_normals { MDXN_NORMALS_UNKNOWN, MDXN_NORMALS_OPENGL, MDXN_NORMALS_DIRECTX } mdxn_normals;

/* What one channel stands for. */
typedef enum mdxn_meaning {
  MDXN_MEANING_DATA, /* None of the others. */
  MDXN_MEANING_BASE_COLOR_R,
  MDXN_MEANING_BASE_COLOR_G,
  MDXN_MEANING_BASE_COLOR_B,
  MDXN_MEANING_BASE_COLOR_GREY,
  MDXN_MEANING_OPACITY,
  MDXN_MEANING_NORMAL_X,
  MDXN_MEANING_NORMAL_Y,
  MDXN_MEANING_NORMAL_Z,
  MDXN_MEANING_ROUGHNESS,
  MDXN_MEANING_SMOOTHNESS,
  MDXN_MEANING_METALNESS,
  MDXN_MEANING_OCCLUSION,
  MDXN_MEANING_HEIGHT,
  MDXN_MEANING_EMISSIVE_R,
  MDXN_MEANING_EMISSIVE_G,
  MDXN_MEANING_EMISSIVE_B,
  MDXN_MEANING_EMISSIVE_GREY,
  MDXN_MEANING_SPECULAR_R,
  MDXN_MEANING_SPECULAR_G,
  MDXN_MEANING_SPECULAR_B,
  MDXN_MEANING_SPECULAR_GREY,
  MDXN_MEANING_MASK,
  MDXN_MEANING_COLOR, /* A channel of any other colour. */
  MDXN_MEANING_COUNT
} mdxn_meaning;

typedef struct mdxn_channel {
  mdxn_meaning meaning;
  uint32_t map;  /* The one that it belongs to. */
  float lowest;  /* The network's values are clamped to this range. The few texels that are stored as they are, */
  float highest; /* such as outliers and the smallest mips, may leave it. */
} mdxn_channel;

typedef struct mdxn_map {
  const char* name; /* UTF-8 with no slash, backslash or control character, and unique in the texture. */
  mdxn_role role;
  mdxn_sample_type type;
  uint32_t first_channel; /* Among the texture's. */
  uint32_t channel_count; /* 1 to 4. */
  uint32_t width;         /* The original's, which may be less than the texture's. Decoding gives the texture's. */
  uint32_t height;
  mdxn_normals normals;
  float cutoff;           /* Above 0, its opacity is for an alpha test at this value. */
  uint32_t premultiplied; /* Nonzero if its colour has been multiplied by its opacity, which is its last channel. */
} mdxn_map;

typedef struct mdxn_info {
  uint32_t version;    /* Of the texture format. */
  const char* profile; /* As docs/texture-format.md names them; "version-1" for a file of that version. */
  uint32_t exact;      /* Nonzero if every decoder gives the same samples, bit for bit. */
  uint32_t width;      /* Of mip 0. Mip m is max(1, width >> m) wide. */
  uint32_t height;
  uint32_t mip_count;
  uint32_t first_mip; /* The largest that can be decoded. */
  uint32_t wraps;     /* Nonzero if it was made to tile. This is a default for samplers, which may clamp otherwise. */
  uint32_t map_count;
  const mdxn_map* maps;
  uint32_t channel_count;
  const mdxn_channel* channels;   /* Map after map. */
  uint32_t multiply_adds;         /* That the network takes for one texel. */
  mdxn_instructions instructions; /* Those in use: never MDXN_INSTRUCTIONS_BEST. */
} mdxn_info;

/* The result, and all that it points to, lasts until mdxn_close. */
MDXN_API const mdxn_info* mdxn_describe(const mdxn_texture* texture);

/* The first channel with this meaning, or -1. */
MDXN_API int32_t mdxn_find_channel(const mdxn_texture* texture, mdxn_meaning meaning);

/* The name that files use, such as "base_color_r"; NULL for a value that is no meaning. */
MDXN_API const char* mdxn_meaning_name(mdxn_meaning meaning);

/* ---- Decoding ---- */

/* A rectangle of texels within one mip, whose top left texel is (0, 0). */
typedef struct mdxn_region {
  uint32_t x;
  uint32_t y;
  uint32_t width;
  uint32_t height;
} mdxn_region;

/* In place of a channel's number, these give a constant. */
#define MDXN_ZERO (-2)
#define MDXN_ONE (-3)

/* An image in the caller's memory, with any of the texture's channels in any order. Only its samples are written, so
 * outputs may interleave. An integer type takes the value clamped to [0, 1] and rounded to the nearest. */
typedef struct mdxn_output {
  void* data;  /* The region's top left texel, at any alignment. */
  size_t size; /* The bytes that may be written from there on: too few are an error. */
  mdxn_sample_type type;
  uint32_t channel_count; /* 1 to 4. */
  int32_t channels[4];    /* Each a channel's number in the texture, MDXN_ZERO or MDXN_ONE. */
  size_t texel_stride;    /* Bytes from one texel to the next, or 0 for no gap. */
  size_t row_stride;      /* Bytes from one row to the next, or 0 for no gap. */
} mdxn_output;

/* The whole of a mip, or an empty region if there is no such mip. */
MDXN_API mdxn_region mdxn_mip_region(const mdxn_texture* texture, uint32_t mip);

/* An output for one map, with its own channels and type and no gaps. If there is no such map, mdxn_decode refuses it.
 */
MDXN_API mdxn_output mdxn_map_output(const mdxn_texture* texture, uint32_t map, void* data, size_t size);

/* Decodes a region into all the outputs. One network gives every channel, so ask for all that you need in one call. A
 * texel comes out the same in any region, but work is done in tiles of 8x8: divide a mip among threads on multiples of
 * 8. Only a wrong argument can make it fail, and then it writes nothing. */
MDXN_API mdxn_status mdxn_decode(const mdxn_texture* texture, uint32_t mip, mdxn_region region,
                                 const mdxn_output* outputs, size_t output_count, mdxn_error* error);

/* ---- Decoding into BCn blocks ---- */

/* docs/decoder.md is the guide. A block holds 4x4 texels, and its values are not negative. */
typedef enum mdxn_block_format {
  MDXN_NO_BLOCKS,
  MDXN_BC1,  /* RGB in 8 bytes, and an alpha of 0 or 1. Where alpha is 0, so is the colour. */
  MDXN_BC4,  /* R in 8 bytes. Values of 0 and 1 stay exact. */
  MDXN_BC5,  /* R and G in 16, likewise. */
  MDXN_BC6H, /* RGB in 16, as halves. */
  MDXN_BC7   /* RGBA in 16. Alphas of 0 and 1 stay exact. */
} mdxn_block_format;

/* Blocks in the caller's memory, from the top row down, as a graphics API takes them. */
typedef struct mdxn_block_output {
  void* data;  /* The region's top left block, at any alignment. */
  size_t size; /* The bytes that may be written from there on: too few are an error. */
  mdxn_block_format format;
  int32_t channels[4]; /* As in mdxn_output. Those that the format lacks are ignored. */
  float cutoff;        /* For BC1: a texel whose alpha is below this is transparent. With 0, none is. */
  uint32_t srgb;       /* Nonzero if a GPU should read the colour as sRGB. It changes no block. */
  size_t row_stride;   /* Bytes from one row of blocks to the next, or 0 for no gap. */
} mdxn_block_output;

/* The bytes of one block, or 0 for a value that is no format. */
MDXN_API size_t mdxn_block_bytes(mdxn_block_format format);

/* The whole of a mip, counted in blocks; or an empty region if there is no such mip. */
MDXN_API mdxn_region mdxn_mip_blocks(const mdxn_texture* texture, uint32_t mip);

/* An output for one map with no gaps, in the format and colour space that suit its meaning. The format is
 * MDXN_NO_BLOCKS if there is no such map, or if blocks would spoil it, as they would a 16-bit height or negative
 * floats: then use mdxn_decode, or choose a format yourself. */
MDXN_API mdxn_block_output mdxn_map_block_output(const mdxn_texture* texture, uint32_t map, void* data, size_t size);

/* Decodes a region, counted in blocks, into all the outputs. As with mdxn_decode, ask for all that you need in one
 * call, and divide a mip among threads on multiples of 2 blocks. A block comes out the same in any region, and for an
 * exact texture with any instructions. Only a wrong argument can make it fail, and then it writes nothing. */
MDXN_API mdxn_status mdxn_decode_blocks(const mdxn_texture* texture, uint32_t mip, mdxn_region blocks,
                                        const mdxn_block_output* outputs, size_t output_count, mdxn_error* error);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
