include(doc_examples.cmake)

minidxnn_add_test(fallback
  components_test.cpp cooperative_test.cpp dispatch_test.cpp language_test.cpp rule_examples_test.cpp
  thread_scope_test.cpp)
target_link_libraries(test-fallback PRIVATE Threads::Threads)
target_include_directories(test-fallback SYSTEM PRIVATE ${doc_examples})

add_executable(doc-square ${doc_examples}/square_main.cpp)
minidxnn_compiler_options(doc-square)
if(NOT MSVC)
  target_compile_options(doc-square PRIVATE -O0)
endif()
target_link_libraries(doc-square PRIVATE minidxnn-core Threads::Threads)
add_test(NAME fallback-first-run COMMAND doc-square)
set_tests_properties(fallback-first-run PROPERTIES PASS_REGULAR_EXPRESSION "^10\n")

# The rules about types must be named by both compilers that the fallback supports.
foreach(compiler g++ clang++)
  find_program(MINIDXNN_COMPILER_${compiler} ${compiler})
  if(MINIDXNN_COMPILER_${compiler})
    add_test(NAME fallback-diagnostics-${compiler} COMMAND ${CMAKE_COMMAND}
      -DCOMPILER=${MINIDXNN_COMPILER_${compiler}} -DINCLUDE=${PROJECT_SOURCE_DIR}/include
      -DEXAMPLES=${doc_examples} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_diagnostics.cmake)
  else()
    add_test(NAME fallback-diagnostics-${compiler} COMMAND ${CMAKE_COMMAND} -E echo "${compiler} is not installed")
    set_tests_properties(fallback-diagnostics-${compiler} PROPERTIES SKIP_REGULAR_EXPRESSION "is not installed")
  endif()
endforeach()
