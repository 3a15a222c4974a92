set(MINIDXNN_AGILITY_SDK "" CACHE PATH "The folder of the Agility SDK's 1.721 preview that holds D3D12Core.dll")

# Makes a program load that SDK, which has LinAlg, and copies it beside the program. Without MINIDXNN_AGILITY_SDK it
# does nothing: a program that asks for an SDK which it cannot find gets no Direct3D 12 at all.
function(minidxnn_use_agility_sdk target)
  if(NOT WIN32 OR NOT MINIDXNN_AGILITY_SDK)
    return()
  endif()
  if(NOT EXISTS "${MINIDXNN_AGILITY_SDK}/D3D12Core.dll")
    message(FATAL_ERROR "MINIDXNN_AGILITY_SDK is ${MINIDXNN_AGILITY_SDK}, which has no D3D12Core.dll; "
                        "name build/native/bin/x64 of the package Microsoft.Direct3D.D3D12")
  endif()
  file(GLOB libraries "${MINIDXNN_AGILITY_SDK}/*.dll")
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/agility_exports.cpp)  # Where it is installed.
  if(NOT EXISTS ${exports})
    set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src/backends/shader/d3d12/agility_exports.cpp)
  endif()
  target_sources(${target} PRIVATE ${exports})
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory $<TARGET_FILE_DIR:${target}>/D3D12
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${libraries} $<TARGET_FILE_DIR:${target}>/D3D12
    VERBATIM)
endfunction()
