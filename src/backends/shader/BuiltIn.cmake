# Compiles the kernels of the texture profiles into the library, with the options of shader_compiler.cpp.

set(targets "")
if(MINIDXNN_EMBED_KERNELS)
  if(EXISTS "$ENV{DXC}")
    set(MINIDXNN_DXC "$ENV{DXC}" CACHE FILEPATH "The DXC that compiles the embedded kernels")
  endif()
  find_program(MINIDXNN_DXC dxc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin DOC "The DXC that compiles the embedded kernels")
  if(NOT MINIDXNN_DXC)
    message(STATUS "No kernels are embedded, as there is no dxc: vulkan and d3d12 will need it at run time")
  endif()
  if(MINIDXNN_DXC AND MINIDXNN_BUILD_VULKAN AND Vulkan_INCLUDE_DIR)
    list(APPEND targets spv)
  endif()
  if(MINIDXNN_DXC AND MINIDXNN_BUILD_D3D12 AND WIN32)
    list(APPEND targets dxil)
  endif()
endif()
set(spv_options -T cs_6_4 -spirv -fspv-target-env=vulkan1.3 -fvk-u-shift 8 0)
set(dxil_options -T cs_6_2)

list(TRANSFORM library PREPEND ${include}/ OUTPUT_VARIABLE library_paths)
list(TRANSFORM kernels PREPEND ${folder}/kernels/ OUTPUT_VARIABLE kernel_paths)
list(TRANSFORM rules PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE rule_paths)
set(built_in "")

# minidxnn_build_in(NAME TARGET FILE OPTION...)
function(minidxnn_build_in name target file)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/built_in/${name}.${target})
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedKernel.cmake)
  add_custom_command(OUTPUT ${output}.inc
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -P ${script} -- ${MINIDXNN_DXC} -HV 2021 -enable-16bit-types -E main
      ${${target}_options} ${ARGN} -I ${include} -I ${PROJECT_SOURCE_DIR}/src ${folder}/kernels/${file}.hlsl
    DEPENDS ${script} ${library_paths} ${kernel_paths} ${rule_paths}
    COMMENT "Compiling the kernel ${name}.${target}" VERBATIM)
  set(built_in ${built_in} ${output}.inc PARENT_SCOPE)
endfunction()

foreach(target IN LISTS targets)
  foreach(file tiled_inputs tiled_network tiled_latents
      filtered_gradients filtered_blocks filtered_chunks filtered_means filtered_packing)
    minidxnn_build_in(${file} ${target} ${file})
  endforeach()
  foreach(profile Default DefaultFloat Small SmallFloat)
    minidxnn_build_in(decode_${profile} ${target} decode_any_texture -DPROFILE=${profile})
  endforeach()
  foreach(format RANGE 1 5)
    minidxnn_build_in(encode_${format} ${target} encode_samples -DFORMAT=${format})
  endforeach()
endforeach()

# Lanes, tile, M, N and K: of GeForce and Radeon, Arc A, Arc B, and lavapipe. DXIL with matrices is a preview, which must
# match the runtime, so it is compiled there.
if(spv IN_LIST targets)
  foreach(shape 32-16-16-16-16 32-16-8-8-16 32-16-8-16-16 8-8-8-8-8)
    string(REPLACE "-" ";" numbers ${shape})
    set(macros SIZE TILE_SIZE MATRIX_M MATRIX_N MATRIX_K)
    set(options -fspv-use-vulkan-memory-model)
    foreach(macro number IN ZIP_LISTS macros numbers)
      list(APPEND options -DMINIDXNN_WAVE_${macro}=${number})
    endforeach()
    minidxnn_build_in(tiled_network-${shape} spv tiled_network ${options})
  endforeach()
endif()

list(TRANSFORM built_in REPLACE ".+/(.+)" "#include \"built_in/\\1\"\n" OUTPUT_VARIABLE lines)
list(JOIN lines "" lines)
file(CONFIGURE OUTPUT builtInKernels.cpp @ONLY CONTENT [[
#include <map>
#include <string>
#include <string_view>
namespace minidxnn::compute {
const std::map<std::string, std::string_view>& builtInKernels() {
  static const auto kKernels = [] {
    std::map<std::string, std::string_view> kernels;
@lines@
    return kernels;
  }();
  return kKernels;
}
}
]])
set(table ${CMAKE_CURRENT_BINARY_DIR}/builtInKernels.cpp)
target_sources(minidxnn-shader PRIVATE ${table} ${built_in})
set_source_files_properties(${table} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS "${built_in}")
set_source_files_properties(${built_in} PROPERTIES HEADER_FILE_ONLY ON)
