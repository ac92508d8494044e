//! A Unified Runtime adapter for CUDA.
