# minidxnn_embed_sources(TARGET FUNCTION BASE dir FILES file... [BASE dir FILES file...]...)
#
# Compiles text files into TARGET as `std::span<const EmbeddedSource> minidxnn::FUNCTION()` (see
# src/support/embedded_source.hpp). Each file is named by its path below its BASE. The text is read when CMake
# configures, so the generated source exists before anything is built, and CMake runs again when a file changes.
function(minidxnn_embed_sources target function)
  set(arrays "")
  set(entries "")
  set(index 0)
  foreach(argument IN LISTS ARGN)
    if(argument STREQUAL "BASE" OR argument STREQUAL "FILES")
      set(reading ${argument})
    elseif(reading STREQUAL "BASE")
      set(base ${argument})
    else()
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${base}/${argument})
      # Characters, not a string literal: MSVC limits those to 16 KB.
      file(READ ${base}/${argument} hex HEX)
      string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${hex}")
      string(APPEND arrays "const char kText${index}[] = {${characters} 0};\n")
      string(APPEND entries "{\"${argument}\", kText${index}},\n")
      math(EXPR index "${index} + 1")
    endif()
  endforeach()

  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "support/embedded_source.hpp"
namespace minidxnn {
namespace {
@arrays@
const EmbeddedSource kSources[] = {
@entries@};
}
std::span<const EmbeddedSource> @function@() { return kSources; }
}
]])
  target_sources(${target} PRIVATE ${output})
endfunction()
