# cmake -DCOMPILER=... -DINCLUDE=... -DSOURCE=... -P check_diagnostics.cmake
# Checks that SOURCE compiles without a warning when RIGHT is defined, and otherwise fails with exactly the rules that
# its comments name.

set(compile ${COMPILER} -std=c++20 -fsyntax-only -I${INCLUDE} ${SOURCE})
execute_process(COMMAND ${compile} -DRIGHT -Wall -Wextra -Wpedantic -Wshadow -Werror COMMAND_ERROR_IS_FATAL ANY)

execute_process(COMMAND ${COMPILER} --version OUTPUT_VARIABLE version)
if(version MATCHES "clang")
  list(APPEND compile -ferror-limit=0)
endif()
execute_process(COMMAND ${compile} ERROR_VARIABLE errors)

# Lists, in order, the names that stand in brackets after `prefix`.
function(rule_names result prefix text)
  string(REGEX MATCHALL "${prefix} \\[[a-z-]+\\]" names "${text}")
  list(TRANSFORM names REPLACE ".*\\[(.*)\\]" "\\1")
  list(SORT names)
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

file(READ ${SOURCE} source)
rule_names(expected "//" "${source}")
rule_names(reported "LinAlg: [^\n[]*" "${errors}")
if(NOT expected OR NOT reported STREQUAL expected)
  message(FATAL_ERROR "expected: ${expected}\nreported: ${reported}\n${errors}")
endif()
