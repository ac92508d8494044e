/* What -qmkl links as -lmkl_sycl. A program loads only the domains that it calls. */
INPUT(AS_NEEDED(-lmkl_sycl_blas -lmkl_sycl_data_fitting -lmkl_sycl_dft -lmkl_sycl_lapack
                -lmkl_sycl_rng -lmkl_sycl_sparse -lmkl_sycl_stats -lmkl_sycl_vm))
