# Replaces conda-forge's, which does not say which components it found. oneMKL's package asks.

include("${CMAKE_CURRENT_LIST_DIR}/TBBTargets.cmake")
foreach(_tbb_component IN ITEMS tbb tbbmalloc tbbmalloc_proxy)
  set(TBB_${_tbb_component}_FOUND TRUE)
endforeach()
