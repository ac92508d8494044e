# Builds a project with sycl-clang++. `sycl-offload setup` copies this file to its home:
#
#   cmake --toolchain <home>/sycl.cmake -DSYCL_TARGETS=spir64,nvidia_gpu_sm_80 -S . -B build

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "sycl.cmake needs CMake 3.25 or newer")
endif()
# The project may ask for policies far older than this file's.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

# The first two come from the user as cache entries. Declaring them would shadow a project's own defaults.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SYCL_TARGETS SYCL_COMPILER_NAME SYCL_NATIVE_TARGETS)

get_filename_component(SYCL_OFFLOAD_HOME "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(SYCL_OFFLOAD_HOME "${SYCL_OFFLOAD_HOME}" DIRECTORY)

if(NOT SYCL_COMPILER_NAME)
  set(_sycl_c bin/sycl-clang)
  set(_sycl_cxx bin/sycl-clang++)
elseif(SYCL_COMPILER_NAME STREQUAL "clang++")
  set(_sycl_c compat/bin/clang)
  set(_sycl_cxx compat/bin/clang++)
elseif(SYCL_COMPILER_NAME STREQUAL "icpx")
  set(_sycl_c compat/bin/icx)
  set(_sycl_cxx compat/bin/icpx)
else()
  message(FATAL_ERROR "SYCL_COMPILER_NAME is '${SYCL_COMPILER_NAME}'; it may be clang++ or icpx")
endif()
if(NOT EXISTS "${SYCL_OFFLOAD_HOME}/${_sycl_cxx}")
  message(FATAL_ERROR "There is no compiler beside this sycl.cmake. Run 'sycl-offload setup', and use the file that it names.")
endif()

set(CMAKE_C_COMPILER "${SYCL_OFFLOAD_HOME}/${_sycl_c}" CACHE FILEPATH "The C compiler")
set(CMAKE_CXX_COMPILER "${SYCL_OFFLOAD_HOME}/${_sycl_cxx}")
# Some projects replace their compiler with this one after project().
set(DPCPP_CXX_EXECUTABLE "${CMAKE_CXX_COMPILER}")
if(SYCL_COMPILER_NAME)
  list(PREPEND CMAKE_PROGRAM_PATH "${SYCL_OFFLOAD_HOME}/compat/bin")
endif()

# Only the toolchain's own archiver is sure to read the bitcode of link-time optimisation.
foreach(_sycl_folder IN ITEMS bin bin/compiler)
  set(_sycl_tools "${SYCL_OFFLOAD_HOME}/dpcpp/${_sycl_folder}")
  if(EXISTS "${_sycl_tools}/llvm-ar")
    set(CMAKE_C_COMPILER_AR "${_sycl_tools}/llvm-ar")
    set(CMAKE_CXX_COMPILER_AR "${_sycl_tools}/llvm-ar")
    set(CMAKE_C_COMPILER_RANLIB "${_sycl_tools}/llvm-ranlib")
    set(CMAKE_CXX_COMPILER_RANLIB "${_sycl_tools}/llvm-ranlib")
  endif()
endforeach()

# CMake searches these after the user's own prefixes, and the second after the system's too.
foreach(_sycl_folder IN ITEMS onedpl onemkl onemkl/tbb onednn cuda-libraries)
  if(EXISTS "${SYCL_OFFLOAD_HOME}/${_sycl_folder}")
    file(REAL_PATH "${SYCL_OFFLOAD_HOME}/${_sycl_folder}" _sycl_prefix)
    list(APPEND CMAKE_SYSTEM_PREFIX_PATH "${_sycl_prefix}")
  endif()
endforeach()
if(EXISTS "${SYCL_OFFLOAD_HOME}/cuda-libraries")
  # Without NVIDIA's driver, FindCUDA needs its stub. The real libraries must come before theirs.
  file(REAL_PATH "${SYCL_OFFLOAD_HOME}/cuda-libraries/lib64" _sycl_folder)
  list(APPEND CMAKE_SYSTEM_LIBRARY_PATH "${_sycl_folder}" "${_sycl_folder}/stubs")
endif()
list(APPEND CMAKE_SYSTEM_APPBUNDLE_PATH "${SYCL_OFFLOAD_HOME}/cmake/absent")

set(IntelSYCL_DIR "${SYCL_OFFLOAD_HOME}/lib/cmake/IntelSYCL" CACHE PATH "Intel's SYCL package")
set(IntelDPCPP_DIR "${SYCL_OFFLOAD_HOME}/lib/cmake/IntelDPCPP" CACHE PATH "Intel's older SYCL package")
set(SYCLOffload_DIR "${SYCL_OFFLOAD_HOME}/cmake" CACHE PATH "The package with SYCLOffload::SYCL")

# Asking once keeps the build folder to one set of GPUs, and shows that set to compiler caches.
if(SYCL_TARGETS MATCHES "(^|[;, ])native([;, ]|$)" AND NOT SYCL_NATIVE_TARGETS)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env --unset=SYCL_OFFLOAD_HOME -- "${SYCL_OFFLOAD_HOME}/bin/sycl-offload" targets native
    OUTPUT_VARIABLE _sycl_native ERROR_VARIABLE _sycl_error RESULT_VARIABLE _sycl_failed OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(_sycl_failed)
    message(FATAL_ERROR "${_sycl_error}")
  endif()
  set(SYCL_NATIVE_TARGETS "${_sycl_native}" CACHE STRING "What 'native' in SYCL_TARGETS stands for" FORCE)
endif()

include("${SYCL_OFFLOAD_HOME}/cmake/Bundle.cmake")
include("${SYCL_OFFLOAD_HOME}/cmake/PassTargets.cmake")
cmake_policy(POP)
