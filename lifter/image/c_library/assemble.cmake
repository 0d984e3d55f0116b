# Run as a script, this turns the assembled library in BINARY into the C++ file SOURCE.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${BINARY}" digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(WRITE "${SOURCE}" "#include \"lifter/image/c_library.hpp\"

std::span<const podlift::u8> podlift::lifter::assembled_c_library() {
    static constexpr u8 bytes[] = {${bytes}};
    return bytes;
}
")
  return()
endif()

block()
  file(GLOB parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.asm ${CMAKE_CURRENT_LIST_DIR}/*.inc)
  set(stem ${PROJECT_BINARY_DIR}/assembled_c_library)
  add_custom_command(
    OUTPUT ${stem}.cpp
    BYPRODUCTS ${stem}.bin
    COMMAND ${NASM} -f bin library.asm -o ${stem}.bin
    COMMAND ${CMAKE_COMMAND} -DBINARY=${stem}.bin -DSOURCE=${stem}.cpp -P ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}
    DEPENDS ${parts} ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  target_sources(podlift_lifter_image PRIVATE ${stem}.cpp)
endblock()
