# Run as a script, this turns the bytes in BINARY into the C++ file SOURCE, which defines assembled_NAME().
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${BINARY}" digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(WRITE "${SOURCE}" "#include \"lifter/image/${NAME}.hpp\"

std::span<const podlift::u8> podlift::lifter::assembled_${NAME}() {
    static constexpr u8 bytes[] = {${bytes}};
    return bytes;
}
")
  return()
endif()

# Embeds podlift's own x86 code in the program.
function(podlift_assemble name source)
  cmake_path(GET source PARENT_PATH folder)
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.inc)
  set(stem ${PROJECT_BINARY_DIR}/assembled_${name})
  add_custom_command(
    OUTPUT ${stem}.cpp
    BYPRODUCTS ${stem}.bin
    COMMAND ${NASM} -f bin ${PROJECT_SOURCE_DIR}/${source} -o ${stem}.bin
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DBINARY=${stem}.bin -DSOURCE=${stem}.cpp
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}
    DEPENDS ${source} ${parts} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM)
  target_sources(podlift_lifter_image PRIVATE ${stem}.cpp)
endfunction()
