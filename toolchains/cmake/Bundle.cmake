# sycl_offload_bundle(TARGETS <target>... [NO_CPU] [COMPONENT <name>]) takes the place of
# install(TARGETS): `cmake --install` then puts the targets in the prefix with `sycl-offload bundle`.

include_guard(GLOBAL)

function(sycl_offload_bundle)
  cmake_parse_arguments(PARSE_ARGV 0 arg NO_CPU COMPONENT TARGETS)
  if(NOT arg_TARGETS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Call it as sycl_offload_bundle(TARGETS <target>... [NO_CPU] [COMPONENT <name>])")
  endif()
  # Brackets keep a path as it is, whatever it holds.
  set(command "[====[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../bin/sycl-offload]====] bundle")
  foreach(target IN LISTS arg_TARGETS)
    string(APPEND command " [====[$<TARGET_FILE:${target}>]====]")
  endforeach()
  if(arg_NO_CPU)
    string(APPEND command " --no-cpu")
  endif()
  if(arg_COMPONENT)
    set(arg_COMPONENT COMPONENT "${arg_COMPONENT}")
  endif()
  install(CODE "execute_process(COMMAND ${command} \"--output=\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/\"
    COMMAND_ERROR_IS_FATAL ANY)" ${arg_COMPONENT})
endfunction()
