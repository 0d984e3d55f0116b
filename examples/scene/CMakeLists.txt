# Draws a scene with a port of POD's renderer, and nothing else of podlift:
#   podlift lift WINPOD.EXE -o port
#   cmake -S examples/scene -B scene-build -DPORT=$PWD/port && cmake --build scene-build
#   scene-build/scene scene.png
cmake_minimum_required(VERSION 3.25)
project(scene CXX)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()

set(PORT "" CACHE PATH "The folder that `podlift lift` wrote")
if(NOT EXISTS "${PORT}/port.hpp")
  message(FATAL_ERROR "Give the folder that `podlift lift` wrote with -DPORT=DIR")
endif()
add_subdirectory(${PORT} port)
find_package(PNG REQUIRED)

add_library(scene_drawing STATIC textures.cpp world.cpp scene.cpp)
target_include_directories(scene_drawing PUBLIC .)
target_link_libraries(scene_drawing PUBLIC port)

add_executable(scene main.cpp)
target_link_libraries(scene PRIVATE scene_drawing PNG::PNG)
