# In your project: add_subdirectory(this_folder), then target_link_libraries(your_target PRIVATE fuel).
cmake_minimum_required(VERSION 3.13)
project(fuel LANGUAGES C)

add_library(fuel STATIC fuel.c)
target_include_directories(fuel PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(fuel PUBLIC c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
    target_compile_options(fuel PRIVATE -ffp-contract=off)
endif()

# Link this into a test build of your firmware, and call selftest_run.
add_library(fuel_selftest STATIC EXCLUDE_FROM_ALL test/selftest.c)
target_include_directories(fuel_selftest PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/test")
target_link_libraries(fuel_selftest PUBLIC fuel)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(fuel_example example/main.c)
    target_link_libraries(fuel_example PRIVATE fuel)
    add_executable(fuel_test test/main.c)
    target_link_libraries(fuel_test PRIVATE fuel_selftest)
    enable_testing()
    add_test(NAME vectors COMMAND fuel_test)
endif()
