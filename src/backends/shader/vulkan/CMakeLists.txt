# Only the headers are needed: the loader is found at run time.
set(usable "")
if(MINIDXNN_BUILD_VULKAN)
  find_path(Vulkan_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include Include)
  if(EXISTS ${Vulkan_INCLUDE_DIR}/vulkan/vulkan_core.h)
    file(STRINGS ${Vulkan_INCLUDE_DIR}/vulkan/vulkan_core.h usable REGEX "^#define VK_KHR_portability_enumeration ")
  endif()
  if(NOT usable)
    message(STATUS "No vulkan device: it needs Vulkan's headers, 1.3.216 or later; set VULKAN_SDK or Vulkan_INCLUDE_DIR")
    unset(Vulkan_INCLUDE_DIR CACHE)  # So that the next run looks again.
  endif()
endif()

if(usable)
  target_sources(minidxnn-shader PRIVATE adapter.cpp loader.cpp logical_device.cpp queue.cpp selection.cpp vulkan_api.cpp)
  target_include_directories(minidxnn-shader SYSTEM PRIVATE ${Vulkan_INCLUDE_DIR})
else()
  target_sources(minidxnn-shader PRIVATE absent.cpp)
endif()
