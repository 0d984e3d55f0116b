# The example, and a program that draws its scene both with the port and on Unicorn. scene_test.cpp builds this.
cmake_minimum_required(VERSION 3.25)
project(frames CXX)

add_subdirectory(../../../examples/scene scene)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UNICORN REQUIRED IMPORTED_TARGET unicorn)
add_executable(frames frames.cpp)
target_link_libraries(frames PRIVATE scene_drawing PkgConfig::UNICORN)

# A benchmark, for x86-64 Linux. The guest takes the low addresses, so the program must lie elsewhere.
add_executable(frame_time EXCLUDE_FROM_ALL frame_time.cpp)
target_link_libraries(frame_time PRIVATE scene_drawing)
target_compile_options(frame_time PRIVATE -fPIE)
target_link_options(frame_time PRIVATE -pie)
