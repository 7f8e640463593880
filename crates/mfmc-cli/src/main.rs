//! The `mfmc` command.

fn main() -> std::process::ExitCode {
    mfmc_cli::main(std::env::args_os()).into()
}
