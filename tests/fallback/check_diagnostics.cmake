# cmake -DCOMPILER=... -DINCLUDE=... -DEXAMPLES=... -P check_diagnostics.cmake
# Checks that the right examples of the rules about types compile without a warning, and that one run of the compiler
# over the wrong ones names each of their rules once, and no other.

set(compile ${COMPILER} -std=c++20 -fsyntax-only -I${INCLUDE} -I${EXAMPLES} ${CMAKE_CURRENT_LIST_DIR}/type_examples.cxx)
execute_process(COMMAND ${compile} -Wall -Wextra -Wpedantic -Wshadow -Werror -Wno-unused-parameter -Wno-unused-variable
  -Wno-unused-but-set-variable COMMAND_ERROR_IS_FATAL ANY)

execute_process(COMMAND ${COMPILER} --version OUTPUT_VARIABLE version)
if(version MATCHES "clang")
  list(APPEND compile -ferror-limit=0)
endif()
execute_process(COMMAND ${compile} -DWRONG_TYPE ERROR_VARIABLE errors)

# Lists, in order, the names that stand in brackets after `prefix`.
function(rule_names result prefix text)
  string(REGEX MATCHALL "${prefix} \\[[a-z-]+\\]" names "${text}")
  list(TRANSFORM names REPLACE ".*\\[(.*)\\]" "\\1")
  list(SORT names)
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

file(READ ${EXAMPLES}/rule_examples.hlsli source)
rule_names(expected "// TYPE" "${source}")
rule_names(reported "LinAlg: [^\n[]*" "${errors}")
if(NOT expected OR NOT reported STREQUAL expected)
  message(FATAL_ERROR "expected: ${expected}\nreported: ${reported}\n${errors}")
endif()
if(NOT errors MATCHES "0.5 is a double")
  message(FATAL_ERROR "storing a double in place of a float was not refused:\n${errors}")
endif()
