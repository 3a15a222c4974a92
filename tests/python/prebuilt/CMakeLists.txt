# Stands in for the project when the tests make a wheel, so that the library is not compiled a second time.
cmake_minimum_required(VERSION 3.21)
project(prebuilt LANGUAGES NONE)

include(../../../python/WheelContents.cmake)
minidxnn_install_wheel_contents(${BUILT_EXTENSION} ${BUILT_COMMAND})
