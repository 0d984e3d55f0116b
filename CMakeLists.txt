cmake_minimum_required(VERSION 3.25)
project(podlift VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# The native engine maps the guest at its own addresses, which a position-dependent host would occupy.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Werror;-ffp-contract=off>")
# clang 19 warns of a function that libstdc++ 12 uses inside std::stable_sort.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

podlift_layer(x87)
podlift_layer(runtime USES podlift_x87)
podlift_layer(support USES fmt::fmt PkgConfig::MD)
podlift_layer(lifter USES podlift_support Zydis::Zydis tomlplusplus::tomlplusplus)
podlift_layer(harness USES podlift_runtime podlift_lifter nlohmann_json::nlohmann_json PkgConfig::UNICORN
              PkgConfig::LUA asmjit::asmjit PkgConfig::SECCOMP Boost::context PNG::PNG ${CMAKE_DL_LIBS})
add_subdirectory(cli)
add_subdirectory(pod/standin)
add_subdirectory(examples)

# The program finds its data relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/podlift)
foreach(entry runtime x87 pod routines.toml)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${PROJECT_BINARY_DIR}/share/podlift/${entry} SYMBOLIC)
endforeach()

include(cmake/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
