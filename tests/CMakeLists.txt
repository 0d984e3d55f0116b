find_package(GTest REQUIRED)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

file(GLOB kernel_sources CONFIGURE_DEPENDS binaries/*.inc binaries/kernels.asm)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/kernels.exe
  COMMAND ${NASM} -f bin kernels.asm -o ${PROJECT_BINARY_DIR}/kernels.exe
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/binaries
  DEPENDS ${kernel_sources} VERBATIM)
add_custom_target(kernels ALL DEPENDS ${PROJECT_BINARY_DIR}/kernels.exe)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC podlift_lifter nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
podlift_expose_folder(test_support tests)
target_compile_options(test_support PRIVATE -O0)

add_subdirectory(fuzzers)

# One program per folder of tests: tests/harness/cases/ becomes build/tests/harness_cases_test.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  string(REPLACE "/" "_" name ${folder}_test)
  string(REGEX MATCH "^[^/]*" layer ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE $<$<NOT:$<STREQUAL:${layer},x87>>:-O0>)
  target_link_libraries(${name} PRIVATE test_support PkgConfig::MPFR)
  if(TARGET podlift_${layer})
    target_link_libraries(${name} PRIVATE podlift_${layer})
  else()
    target_link_libraries(${name} PRIVATE PNG::PNG)
    add_dependencies(${name} podlift standin)
  endif()
  add_dependencies(${name} kernels)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The longest start first, so that no core waits for one at the end.
set_tests_properties(pod_test cli_folder_test PROPERTIES COST 200)
set_tests_properties(cli_fuzz_test cli_flow_test cli_evidence_test cli_ports_test harness_portability_test
                     PROPERTIES COST 100)

add_subdirectory(pod/live)
add_dependencies(pod_test live_host)
