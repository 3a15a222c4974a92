include(doc_examples.cmake)

minidxnn_add_test(fallback
  components_test.cpp cooperative_test.cpp dispatch_test.cpp language_test.cpp rule_examples_test.cpp
  thread_scope_test.cpp)
target_link_libraries(test-fallback PRIVATE Threads::Threads)
target_include_directories(test-fallback SYSTEM PRIVATE ${doc_examples})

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
