# cmake -DOUTPUT=file -P EmbedKernel.cmake -- dxc option...
#
# Compiles a kernel to OUTPUT, and writes to OUTPUT.inc the C++ that adds it to `kernels`. A DXC that cannot compile it,
# as the Windows SDK's cannot to SPIR-V, leaves it out and fails no build: the kernel is then compiled when it is needed.

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 5 ${last})
  list(APPEND command "${CMAKE_ARGV${index}}")
endforeach()
cmake_path(GET OUTPUT FILENAME name)

file(WRITE "${OUTPUT}" "")
execute_process(COMMAND ${command} -Fo "${OUTPUT}" RESULT_VARIABLE failed ERROR_VARIABLE log)
if(failed)
  message(WARNING "${name} is not embedded, as DXC could not compile it:\n${log}")
  file(WRITE "${OUTPUT}.inc" "")
  return()
endif()

# Words compile several times faster than bytes. Both targets have whole words, and run only on little-endian hosts.
file(READ "${OUTPUT}" hex HEX)
string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1,\n" words "${hex}")
file(WRITE "${OUTPUT}.inc" "{
static const unsigned kCode[] = {${words}};
kernels[\"${name}\"] = {reinterpret_cast<const char*>(kCode), sizeof kCode};
}
")
