# sycl_offload_bundle takes the place of install(TARGETS): `cmake --install` then puts the targets in
# the prefix with `sycl-offload bundle`.

include_guard(GLOBAL)

function(sycl_offload_bundle)
  cmake_parse_arguments(PARSE_ARGV 0 arg NO_CPU "COMPONENT;DESTINATION" TARGETS)
  if(NOT arg_TARGETS OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "Call it as sycl_offload_bundle(TARGETS <target>... [DESTINATION <folder>] [NO_CPU] [COMPONENT <name>])")
  endif()
  # Brackets keep a path as it is, whatever it holds.
  set(command "\"\${CMAKE_COMMAND}\" -E env --unset=SYCL_OFFLOAD_HOME --")
  string(APPEND command " [====[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../bin/sycl-offload]====] bundle")
  set(types "")
  foreach(target IN LISTS arg_TARGETS)
    string(APPEND command " [====[$<TARGET_FILE:${target}>]====]")
    if(TARGET "${target}")
      get_property(type TARGET "${target}" PROPERTY TYPE)
      list(APPEND types "${type}")
    endif()
  endforeach()
  if(DEFINED arg_DESTINATION AND "MODULE_LIBRARY" IN_LIST types)
    string(APPEND command " --python")
  endif()
  if(arg_NO_CPU)
    string(APPEND command " --no-cpu")
  endif()
  if(arg_COMPONENT)
    set(arg_COMPONENT COMPONENT "${arg_COMPONENT}")
  endif()
  set(prefix "\${CMAKE_INSTALL_PREFIX}/")
  if(IS_ABSOLUTE "${arg_DESTINATION}")
    set(prefix "")
  endif()
  install(CODE "set(_sycl_destination [====[${arg_DESTINATION}]====])
    execute_process(COMMAND ${command} \"--output=\$ENV{DESTDIR}${prefix}\${_sycl_destination}\"
      COMMAND_ERROR_IS_FATAL ANY)" ${arg_COMPONENT})
endfunction()
