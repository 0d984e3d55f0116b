# standin/live_host: a real 32-bit process that draws with the stand-in, for tests that need one to dump.
set(standin_headers ${PROJECT_SOURCE_DIR}/pod/standin/c)
file(GLOB headers CONFIGURE_DEPENDS *.h ${standin_headers}/*.h)
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(host ${PROJECT_BINARY_DIR}/standin/live_host)
add_custom_command(
  OUTPUT ${host}
  COMMAND ${STANDIN_CC} ${standin_target_flags} -O1 -fno-stack-protector -fno-strict-aliasing -nostdlib -static -no-pie
          -I ${standin_headers} -Wl,--entry=start ${sources} ${standin_addresses} -o ${host}
  DEPENDS ${sources} ${headers} ${standin_addresses} VERBATIM)
add_custom_target(live_host ALL DEPENDS ${host})
add_dependencies(live_host standin)

# Never built. It tells clang-tidy and editors how the sources are compiled.
add_library(live_host_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(live_host_sources PRIVATE ${standin_headers})
target_compile_options(live_host_sources PRIVATE ${standin_target_flags} -Wno-unknown-attributes)
