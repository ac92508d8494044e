fn main() -> std::process::ExitCode {
    sycl_offload::main()
}
