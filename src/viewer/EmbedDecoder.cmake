# A script that writes OUTPUT, a source whose webDecoder() gives the bytes of the file WASM, or none if that is not set.
set(hex "")
if(WASM)
  file(READ ${WASM} hex HEX)
endif()
string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
string(REGEX REPLACE "([0-9a-f].)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "#include <span>
namespace minidxnn {
static const unsigned char kBytes[] = {${bytes} 0};
std::span<const unsigned char> webDecoder() { return {kBytes, sizeof kBytes - 1}; }
}
")
