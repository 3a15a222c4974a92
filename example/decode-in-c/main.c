/* Writes one map of a texture as a PPM image, with nothing but the decoder. Of the file it reads only as much as the
 * mip needs. */

#include <minidxnn/decoder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail(const char* cause) {
  fprintf(stderr, "decode-in-c: %s\n", cause);
  return 1;
}

/* Reads until the decoder wants no more, or the file ends. If anything is wrong with it, mdxn_open will say what. */
static unsigned char* read_start(FILE* file, uint32_t mip, size_t* size) {
  unsigned char* bytes = NULL;
  uint64_t needed = 0;
  *size = 0;
  while (!feof(file) && !ferror(file) && mdxn_bytes_needed(bytes, *size, mip, &needed, NULL) == MDXN_OK &&
         needed > *size) {
    /* The size that a damaged file claims must not decide how much is allocated. */
    const size_t most = *size + (1 << 20);
    const size_t more = needed - *size < most ? (size_t)(needed - *size) : most;
    unsigned char* longer = (unsigned char*)realloc(bytes, *size + more);
    if (longer == NULL) break;
    bytes = longer;
    *size += fread(bytes + *size, 1, more, file);
  }
  return bytes;
}

static int write_ppm(const char* path, const mdxn_output* image, mdxn_region region) {
  FILE* file = fopen(path, "wbx");
  if (file == NULL) return fail("the image exists already, or cannot be created");
  fprintf(file, "P6 %u %u 255\n", (unsigned)region.width, (unsigned)region.height);
  const size_t written = fwrite(image->data, 1, image->size, file);
  return fclose(file) == 0 && written == image->size ? 0 : fail("the image cannot be written");
}

static int write_map(const mdxn_texture* texture, const char* name, uint32_t mip, const char* path) {
  const mdxn_info* info = mdxn_describe(texture);
  uint32_t map = 0;
  while (map < info->map_count && strcmp(info->maps[map].name, name) != 0) ++map;
  if (map == info->map_count) return fail("the texture has no map of that name");

  /* Whatever the map holds, ask for 8-bit RGB: a grey map gives its first channel three times. */
  const mdxn_region region = mdxn_mip_region(texture, mip);
  const size_t size = (size_t)3 * region.width * region.height;
  mdxn_output output = mdxn_map_output(texture, map, malloc(size), size);
  if (output.channel_count < 3) output.channels[1] = output.channels[2] = output.channels[0];
  output.channel_count = 3;
  output.type = MDXN_UINT8;

  mdxn_error error;
  const int status = mdxn_decode(texture, mip, region, &output, 1, &error) == MDXN_OK ? write_ppm(path, &output, region)
                                                                                      : fail(error.message);
  free(output.data);
  return status;
}

int main(int count, char** arguments) {
  if (count != 5) return fail("usage: decode-in-c FILE.mdxn MAP MIP IMAGE.ppm");
  FILE* file = fopen(arguments[1], "rb");
  if (file == NULL) return fail("the texture cannot be opened");
  mdxn_options options = {0};
  options.first_mip = (uint32_t)strtoul(arguments[3], NULL, 10);
  size_t size = 0;
  unsigned char* bytes = read_start(file, options.first_mip, &size);
  fclose(file);

  mdxn_texture* texture = NULL;
  mdxn_error error;
  const int status = mdxn_open(bytes, size, &options, &texture, &error) == MDXN_OK
                         ? write_map(texture, arguments[2], options.first_mip, arguments[4])
                         : fail(error.message);
  mdxn_close(texture);
  free(bytes); /* Only now: the texture does not copy them. */
  return status;
}
