use std::process::ExitCode;

fn main() -> ExitCode {
    butler_shell::run()
}
