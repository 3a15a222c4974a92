# Turns the examples of docs/linalg-rules.md into source files in the folder ${doc_examples}.

set(doc_examples ${PROJECT_BINARY_DIR}/tests/doc-examples)

# Removes from the variable `text` all up to the end of the next `mark`, and puts what came before that in `result`.
function(take_until result mark)
  string(FIND "${text}" "${mark}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "an example in the docs lacks '${mark}'")
  endif()
  string(SUBSTRING "${text}" 0 ${at} before)
  string(LENGTH "${before}${mark}" length)
  string(SUBSTRING "${text}" ${length} -1 after)
  set(${result} "${before}" PARENT_SCOPE)
  set(text "${after}" PARENT_SCOPE)
endfunction()

function(read_doc name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/${name})
  file(READ ${PROJECT_SOURCE_DIR}/docs/${name} content)
  set(text "${content}" PARENT_SCOPE)
endfunction()

function(write_example name content)
  file(CONFIGURE OUTPUT ${doc_examples}/${name} CONTENT "@content@" @ONLY)
endfunction()

# Appends to `code` the functions right_RULE and, under the macro WRONG_<kind>, wrong_RULE for each rule in `text`, and
# the macro <kind>_EXAMPLES(X), which calls X(identifier, name) for each.
function(append_rule_examples kind text)
  set(list "#define ${kind}_EXAMPLES(X)")
  while(text MATCHES "\n### ([a-z-]+)")
    set(rule ${CMAKE_MATCH_1})
    string(MAKE_C_IDENTIFIER ${rule} id)
    take_until(skipped "```diff")
    take_until(diff "```")
    string(REGEX REPLACE "\n\\+[^\n]*" "" wrong "${diff}")
    string(REGEX REPLACE "\n-[^\n]*" "" right "${diff}")
    string(REPLACE "\n-" "\n " wrong "${wrong}")
    string(REPLACE "\n+" "\n " right "${right}")
    string(APPEND code "void right_${id}(uint thread) {${right}}\n"
                       "#ifdef WRONG_${kind}  // ${kind} [${rule}]\nvoid wrong_${id}(uint thread) {${wrong}}\n#endif\n")
    string(APPEND list " X(${id}, \"${rule}\")")
  endwhile()
  set(code "${code}${list}\n" PARENT_SCOPE)
endfunction()

read_doc(linalg-rules.md)
take_until(skipped "```hlsl\n")
take_until(code "```")
take_until(types "## Rules about values")
take_until(values "## Rules about DXIL")
append_rule_examples(TYPE "${types}")
append_rule_examples(VALUE "${values}")
write_example(rule_examples.hlsli "${code}")
