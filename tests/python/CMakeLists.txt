if(NOT MINIDXNN_BUILD_PYTHON)
  minidxnn_skip_test(python "MINIDXNN_BUILD_PYTHON is off, and scripts/test --all turns it on")
  return()
endif()
find_package(Python REQUIRED)

# The tests run on what pip installs: pyproject.toml's wheel, around this build's extension and command.
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
add_test(NAME python-wheel
  COMMAND ${Python_EXECUTABLE} -m pip install ${PROJECT_SOURCE_DIR} --target ${site} --upgrade --no-deps --no-index
    --no-build-isolation --config-settings wheel.py-api= --config-settings cmake.source-dir=${CMAKE_CURRENT_SOURCE_DIR}/prebuilt
    --config-settings cmake.define.BUILT_EXTENSION=$<TARGET_FILE:minidxnn-python>
    --config-settings cmake.define.BUILT_COMMAND=$<TARGET_FILE:minidxnn-cli>)
set_tests_properties(python-wheel PROPERTIES FIXTURES_SETUP wheel)

set(test_python ${Python_EXECUTABLE})
set(wgpu_python MINIDXNN_LANGUAGES_PYTHON=${MINIDXNN_LANGUAGES_PYTHON})
minidxnn_add_python_test(python)
set_tests_properties(python PROPERTIES FIXTURES_REQUIRED wheel
  ENVIRONMENT "PYTHONPATH=${site};CXX=${CMAKE_CXX_COMPILER};OMP_NUM_THREADS=1;${wgpu_python}")
