# The library's own version, which is not the wheel's, is in its header.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../../include/oneapi/dnnl/dnnl_version.h" numbers
  REGEX "^#define DNNL_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" numbers "${numbers}")
list(JOIN numbers . PACKAGE_VERSION)
list(GET numbers 0 major)

if(PACKAGE_FIND_VERSION_MAJOR EQUAL major AND PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
