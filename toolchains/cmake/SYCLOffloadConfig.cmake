# find_package(SYCLOffload) gives SYCLOffload::SYCL. Whatever links it is compiled and linked as SYCL.

if(NOT TARGET SYCLOffload::SYCL)
  add_library(SYCLOffload::SYCL INTERFACE IMPORTED)
  set_target_properties(SYCLOffload::SYCL PROPERTIES
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-fsycl>"
    # Unlike a link option, a library also reaches the users of a static library that links it privately.
    INTERFACE_LINK_LIBRARIES -fsycl)
endif()
