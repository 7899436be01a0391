fn main() -> std::process::ExitCode {
    sre_copilot::cli::main()
}
