# Stands in for a library's package where CMake finds no other, to name the command that installs it.

string(TOLOWER "${CMAKE_FIND_PACKAGE_NAME}" _sycl_part)
string(REGEX REPLACE "^mkl$" onemkl _sycl_part "${_sycl_part}")
string(REGEX REPLACE "^dnnl$" onednn _sycl_part "${_sycl_part}")
set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE
  " It is not installed; run 'sycl-offload setup --with ${_sycl_part}'")
# The next configuration must search again.
unset(${CMAKE_FIND_PACKAGE_NAME}_DIR CACHE)
unset(_sycl_part)
